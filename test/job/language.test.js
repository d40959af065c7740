import { once } from 'node:events';
import { createServer } from 'node:http';
import t from 'tap';
import {
  createJob,
  createMultiEntryJob,
  createPostgresPlugin,
  createStreamReader,
  PRINT_WRITER,
} from '../support/jobs.js';
import { splitLines } from '../support/records.js';
import { createTempDirectory, getStdout, quoteShellWord, runShell } from '../support/shell.js';

const runJob = (content, args = '', name = 'job.json') =>
  runShell(`datax-run ${name} ${args}`, { cwd: createTempDirectory({ [name]: content }) });
/** The output lines joined by spaces, or the standard error of a job that fails. */
const getJobOutput = async (...args) => {
  const { stdout, stderr, status } = await runJob(...args);
  return status === 0 ? splitLines(stdout).join(' ') : stderr;
};
const createConstantJob = (value) => createJob(createStreamReader([{ value }]));

t.test('lenient JSON is accepted, and its numbers keep every digit', async (t) => {
  const lenient = `\ufeff// nightly\r
    { job: { 'content': { /* Addax's
      shape */ reader: { name: "streamreader" parameter: { sliceRecordCount: "1", column: [
        { type: 'LONG', value: 9223372036854775807 }, // big
        { type: "double", value: 1.10, }, { value: "\\u4e2d\\N//" }, { type: "bool", value: "TRUE" },
      ] } }, writer: { name: "streamwriter", parameter: { fieldDelimiter: "x", fieldDelimiter: "\\\\t" } } } } }`;
  t.equal(await getJobOutput(lenient), '9223372036854775807\\t1.10\\t中\\N//\\ttrue');
});

t.test('a JSON syntax error names its line and cause', async (t) => {
  t.match(await getJobOutput('{\n"job": {\n“content”: []}}'), /job.json: line 3: expected a key.*ASCII/);
  t.match(await getJobOutput('{"job": {"content": [\n'), /the \] for line 1 is missing/);
  t.match(await getJobOutput('['.repeat(100_000)), /deeper than the limit/);
});

t.test('a job may be YAML, standard input or a URL', async (t) => {
  const yaml =
    'job:\n  content:\n    reader: {name: streamreader, parameter: {sliceRecordCount: 1, column: [{value: 1.10}]}}\n    writer: {name: streamwriter}\n';
  t.equal(await getJobOutput(yaml, '', 'job.yaml'), '1.10');
  t.equal(await getStdout('datax-run -', { input: JSON.stringify(createConstantJob('in')) }), 'in\n');
  const server = createServer((_, response) => response.end(JSON.stringify(createConstantJob('web')))).listen(
    0,
    '127.0.0.1',
  );
  await once(server, 'listening');
  t.teardown(() => server.close());
  t.equal(await getStdout(`datax-run http://127.0.0.1:${server.address().port}/job.json`), 'web\n');
});

t.test('-p variables replace ${name} and $name, inside and outside quotes', async (t) => {
  t.equal(
    await getJobOutput(createConstantJob('${a} $a $ab "$pt" "$part_date" $pt $b'), `-p"-Da='x y' -Dpt=1" -p '-Db=$a'`),
    'x y x y $ab "$pt" "$part_date" 1 $a',
  );
  const unquoted = JSON.stringify(createJob(createStreamReader(['COLUMNS'], 'N')))
    .replace('"N"', '${n}')
    .replace('"COLUMNS"', '${columns}');
  t.equal(await getJobOutput(unquoted, `-p ${quoteShellWord(`-Dn=2 -Dcolumns='{value:"a"},{value:"b"}'`)}`), 'a|b a|b');
  t.match(await getJobOutput(unquoted), /sliceRecordCount: the variable n is unset/);
});

t.test('a blank or malformed -p variable is an error', async (t) => {
  t.match(
    await getJobOutput(createConstantJob('${day}'), '-p -Dday='),
    /column\[0\].value: the variable day is unset or blank/,
  );
  t.match(await getJobOutput(createConstantJob('a'), "-p '-Da=b c'"), /word 2 is not -Dname=value/);
});

t.test('a variable name may contain dots', async (t) => {
  const variables = "-p '-Dbiz.date=20270101 -Dday=2 -Dbiz=x'";
  t.equal(
    await getJobOutput(createConstantJob('${biz.date} $biz.date.csv $day.csv $day.'), variables),
    '20270101 20270101.csv 2.csv 2.',
  );
  const unquoted = JSON.stringify(createJob(createStreamReader([{ value: 'a' }], 'N'))).replace('"N"', '${row.count}');
  t.equal(await getJobOutput(unquoted, '-p -Drow.count=2'), 'a a');
});

t.test('a placeholder that is not a set variable rejects the job', async (t) => {
  for (const placeholder of ['${biz.date}', '${biz-date}', '${day:-1}', '${}', '${ day }', '${day', '${日期}']) {
    const { status, stdout, stderr } = await runJob(createConstantJob(`pt=${placeholder}`), '-p -Dday=1');
    t.equal(status, 2, placeholder);
    t.equal(stdout, '', placeholder);
    t.match(stderr, /column\[0\].value: .*variable/);
  }
  t.equal(await getJobOutput(createConstantJob('${dollar}{x}'), "-p '-Ddollar=$'"), '${x}');
});

t.test('settings that DataX and Addax do not read cause no warning', async (t) => {
  const job = createJob(createStreamReader([{ value: 'a' }]), PRINT_WRITER, {
    setting: { speed: { bytes: -1, channel: 1 } },
    core: { transport: { channel: { speed: { channel: 5, record: 1000 } } } },
  });
  t.strictSame(await runJob({ ...job, setting: { speed: { channel: 3 } } }, '--quiet'), {
    status: 0,
    stdout: 'a\n',
    stderr: '',
  });
  t.match(await runJob({ ...job, setting: {} }), { stderr: /^datax-run: wrote 1 row/ });
  job.job.setting.speed.bytes = 1024;
  t.match(await runJob(job), { status: 0, stderr: /warning: job.setting.speed.bytes: has no effect/ });
});

t.test("streamreader's rule selects what value means", async (t) => {
  const columns = [
    { type: 'long', rule: 'random', value: '7,7' },
    { type: 'long', rule: 'incr', value: '1,2' },
    { rule: 'constant', value: '5,10', random: '1,1' },
    { type: 'long', value: '', random: '3,3' },
  ];
  t.equal(await getJobOutput(createJob(createStreamReader(columns, 2))), '7|1|5,10|3 7|3|5,10|3');
  t.match(
    await getJobOutput(createJob(createStreamReader([{ rule: 'ID_CARD', value: 'x' }, { rule: 'zipCode' }]))),
    /^\d{17}[\dX]\|\d{6}$/,
  );
  t.match(await runJob(createJob(createStreamReader([{ rule: 'color', value: 'x' }]))), {
    status: 2,
    stderr: /rule: expected one of .*, got "color"/,
  });
  t.match(await runJob(createJob(createStreamReader([{ rule: 'lat', type: 'long' }]))), {
    status: 2,
    stderr: /gives a double, not a long/,
  });
});

const createTransformJob = (columns, ...transformer) =>
  createJob(createStreamReader(columns), PRINT_WRITER, { transformer });

t.test("transformers take Addax's named parameters", async (t) => {
  const steps = [
    { name: 'dx_pad', parameter: { idx: 0, flag: 'l', length: 5, chr: ' ' } },
    { name: 'dx_substr', parameter: { idx: 0, pos: 1, length: 3 } },
    { name: 'dx_replace', parameter: { idx: 0, pos: 1, length: 1, str: '' } },
    { name: 'dx_map', parameter: { idx: 1, operator: '*', value: 2 } },
    { name: 'dx_filter', parameter: { idx: 1, operator: '=', expr: 5 } },
  ];
  const columns = [{ value: 'abc' }, { type: 'double', value: '1.25' }];
  t.equal(await getJobOutput(createTransformJob(columns, ...steps)), ' b|2.50');
  const mixed = { name: 'dx_substr', parameter: { columnIndex: 0, paras: [0, 1], length: 3 } };
  t.match(await runJob(createTransformJob(columns, mixed)), {
    status: 2,
    stderr: /length: cannot be combined with columnIndex/,
  });
});

t.test('dx_null_to_default replaces nulls by declared type', async (t) => {
  const types = ['string', 'long', 'double', 'bool', 'date'];
  const nulls = types.map((type) => ({ type, rule: 'constant', value: 'null' }));
  const column = types.map((type) => ({ name: type, type }));
  t.equal(
    await getJobOutput(createTransformJob(nulls, { name: 'dx_null_to_default', parameter: { column } })),
    '|0|0.0|false|',
  );
});

t.test('a named group in the replacement of dx_regex_replace is not a variable', async (t) => {
  const createReplaceJob = (replacement) =>
    createTransformJob([{ value: 'a12' }], {
      name: 'dx_regex_replace',
      parameter: { columnIndex: 0, paras: ['(?<tail>\\d{1,2})$', replacement] },
    });
  t.equal(await getJobOutput(createReplaceJob('<${tail}>')), 'a<12>');
  t.match(await runJob(createReplaceJob('${tial}')), { status: 2, stderr: /the variable tial is unset/ });
});

t.test('dx_concat and dx_upper_case run from a job', async (t) => {
  const createConcat = (...paras) => ({ name: 'dx_concat', parameter: { columnIndex: 0, paras } });
  const upperCase = { name: 'dx_upper_case', parameter: { columnIndex: 0 } };
  const columns = [{ value: 'a' }, { value: 'b' }];
  t.equal(
    await getJobOutput(createTransformJob(columns, createConcat('@1', ', ', '@@x', '@0'), upperCase)),
    'B, @XA|b',
  );
  t.match(await runJob(createTransformJob(columns, createConcat('@x'))), {
    status: 2,
    stderr: /"@x" is not a column reference/,
  });
});

t.test("macros and Addax's dates count from one instant, in the job's zone, when the script runs", async (t) => {
  const job = createJob(createStreamReader([{ value: '@[{yyyyMMdd HH}] ${biz_date_dash}' }]), {
    name: 'streamwriter',
    parameter: { path: '.', fileName: '@[{MMdd}-{1day}]' },
  });
  const cwd = createTempDirectory({ 'job.json': job });
  const script = await getStdout('datax-compile job.json | tee job.sh', { cwd });
  t.equal(script.match(/--date "\$now"/g).length, 2);
  t.equal(await getStdout('sh job.sh 2024-02-29T17:00:00Z && cat 0229', { cwd }), '20240301 01 2024-02-29\n');
  t.equal(await getStdout('datax-run job.json --date 2025-01-01 && cat 1231', { cwd }), '20250101 00 2024-12-31\n');
  const utc = createJob(createStreamReader([{ value: '@[{HH}]' }]), PRINT_WRITER, {
    common: { column: { timeZone: 'UTC' } },
  });
  t.equal(await getJobOutput(utc, '--date 2024-02-29T17:00:00Z'), '17');
});

t.test('the channel count multiplies the rows of streamreader, and common.column formats dates', async (t) => {
  const dates = createStreamReader([{ type: 'date', value: '02/01/2024 03', dateFormat: 'dd/MM/yyyy HH' }]);
  t.equal(
    await getJobOutput(createJob(dates, PRINT_WRITER, { setting: { speed: { channel: '2' } } })),
    '2024-01-02 03:00:00 2024-01-02 03:00:00',
  );
  t.equal(
    await getJobOutput(createJob(dates, PRINT_WRITER, { common: { column: { datetimeFormat: 'yyyy/M/d' } } })),
    '2024/1/2',
  );
});

t.test('job.setting.speed becomes rate limit options of the reader', async (t) => {
  const compileJob = (speed, core) =>
    getStdout('datax-compile -', {
      input: JSON.stringify(
        createJob(createStreamReader([{ value: 'a' }]), PRINT_WRITER, { setting: { speed }, core }),
      ),
    });
  t.match(await compileJob({ byte: 1048576, record: -1 }), /--count 1 .*--bytes-per-second 1048576 --time/);
  t.match(
    await compileJob({ record: 300, channel: 9 }, { transport: { channel: { speed: { record: 100 } } } }),
    /--count 3 .*--records-per-second 300/,
  );
});

t.test('the error limit covers all stages together, and transformers run in order', async (t) => {
  const createStep = (name, ...paras) => ({ name, parameter: { columnIndex: 0, paras } });
  // Of 8 to 13, the filter drops 13, substr rejects 8 and 9, and the rest lose their digits.
  const transformer = [
    createStep('dx_filter', '>', '12'),
    createStep('dx_replace', '2', '0', '!'),
    createStep('dx_substr', '1', '2'),
  ];
  const createLimitedJob = (errorLimit) =>
    createJob(createStreamReader([{ type: 'long', incr: '8' }], 6), PRINT_WRITER, {
      transformer,
      setting: { errorLimit },
    });
  t.match(await runJob(createLimitedJob({ record: 2, percentage: 0.01 })), {
    status: 0,
    stdout: /^0!\n1!\n2!\n$/,
    stderr: /^datax-run: wrote 3 rows \(6 read, 2 rejected to .*, 1 filtered\) in .*\n$/,
  });
  t.equal((await runJob(createLimitedJob({ percentage: 0.34 }))).status, 0);
  for (const limit of [undefined, { record: 1 }, { percentage: 0.33 }]) {
    t.match(await runJob(createLimitedJob(limit)), {
      status: 1,
      stderr: /datax-run: the job failed in rec-transform \[job.json\]\n$/,
    });
  }
});

t.test('content entries run in sequence, and stop at the first failure', async (t) => {
  const createEntries = (...readers) => createMultiEntryJob(readers.map((reader) => [reader]));
  const [a, b, overflow] = [
    createStreamReader([{ value: 'a' }]),
    createStreamReader([{ value: 'b' }]),
    createStreamReader([{ type: 'long', incr: '9223372036854775807' }], 2),
  ];
  t.match(await runJob(createEntries(a, b), '--summary sum && cat sum'), { stdout: /^a\nb\n\{"read":2,.*"written":2/ });
  t.match(await runJob(createEntries(a, overflow, b)), {
    status: 4,
    stdout: /^a\n$/,
    stderr: /failed in stream-read of content entry 2; entry 1 is loaded/,
  });
});

t.test('a job with dryRun writes no rows', async (t) => {
  const input = JSON.stringify(
    createJob(createStreamReader([{ value: 'a' }]), PRINT_WRITER, { setting: { dryRun: true } }),
  );
  t.equal(await getStdout('datax-run -', { input }), '');
  t.equal(await getStdout('datax-compile - | sh', { input }), '');
});

t.test('a job that does not compile fails when its output is piped to sh', async (t) => {
  t.match(await runShell('datax-compile missing.json | sh'), { status: 2, stderr: /cannot read missing.json/ });
});

t.test('--check reports every diagnostic in a directory, with its line and path', async (t) => {
  const reader = createPostgresPlugin(
    'reader',
    { jdbcUrl: 'jdbc:postgresql://h/d' },
    { table: ['t[0-99999]'], wher: 'a = 1', remark: 'x', fetchSize: 0 },
  );
  const cwd = createTempDirectory({
    'jobs/a.json': createJob(
      reader,
      { name: 'streamwritter', parameter: { x: 1 } },
      { setting: { errorLimit: { percentage: 2 } } },
    ),
    'jobs/b/c.json': createJob(
      createStreamReader([{ type: 'long', value: 'x' }, { value: '@[{yyyy}-1]' }]),
      { name: 'oraclewriter' },
      { transformer: [{ name: 'dx_groovy', parameter: { code: '' } }] },
    ),
    'jobs/d.json': '{',
    'jobs/good.json': createConstantJob('a'),
  });
  const { stdout, stderr, status } = await runShell('datax-compile --check jobs', { cwd });
  const expected = [
    /^jobs\/a.json:5: job.setting.errorLimit.percentage: .*2% is 0.02/,
    /^jobs\/a.json:\d+: job.content\[0\].reader.parameter.connection\[0\].table\[0\]: .*limit/,
    /parameter.wher: is not a known key; did you mean where\?/,
    /warning: .*parameter.remark: is not a known key/,
    /parameter.fetchSize: expected an integer .*, got "0"/,
    /writer.name: .*did you mean streamwriter\?/,
    /^jobs\/b\/c.json:\d+: .*--column: .*not a time macro/,
    /column\[0\].value: .*"x" is not a long/,
    /writer.name: oraclewriter is not a supported writer; expected one of/,
    /transformer\[0\].name: dx_groovy needs a JVM.*rec-filter jq/,
    /^jobs\/d.json: line 1/,
  ];
  t.equal(status, 2);
  t.match(stderr, /errors in 3 of 4 jobs/);
  t.equal(splitLines(stdout).length, expected.length);
  t.match(splitLines(stdout), expected);
});

t.test("Addax's curr_ variables are the base time in their formats", async (t) => {
  const job = createConstantJob('${curr_date_short},${curr_date_dash},${curr_datetime_short},${curr_datetime_dash}');
  t.equal(
    await getJobOutput(job, '--date 2027-01-02T03:04:05'),
    '20270102,2027-01-02,20270102030405,2027-01-02 03:04:05',
  );
});

t.test('common.column.extraFormats reaches the stages, except for the default pattern', async (t) => {
  const job = createJob(createStreamReader([{ value: 'a' }]), PRINT_WRITER, {
    common: { column: { extraFormats: ['yyyyMMdd', 'dd/MM/yyyy'] } },
  });
  const script = await getStdout('datax-compile -', { input: JSON.stringify(job) });
  t.strictSame([...new Set(script.match(/--extra-format \S+/g))], ['--extra-format dd/MM/yyyy']);
});

for (const key of ['preHandler', 'postHandler']) {
  t.test(`job.${key} rejects the job`, async (t) => {
    const job = createConstantJob('a');
    job.job[key] = { pluginType: 'handler', pluginName: 'cleanup' };
    t.match(await runJob(job), { status: 2, stdout: /^$/, stderr: new RegExp(`job.${key}: runs a Java plugin`) });
  });
}

t.test('an ${enc:…} value rejects the job, and the error advises -p', async (t) => {
  t.match(await runJob(createConstantJob('${enc:abc}')), { status: 2, stderr: /value: is encrypted .* -p variable/ });
});

const formatYamlJob = (columns) =>
  `job:\n  content:\n    writer: {name: streamwriter}\n    reader:\n      name: streamreader\n      parameter:\n        sliceRecordCount: 1\n        column: ${columns}\n`;

t.test('a YAML alias repeats its anchor', async (t) => {
  t.equal(await getJobOutput(formatYamlJob('[&first {value: a}, *first]'), '', 'job.yml'), 'a\ta');
});

t.test('a YAML merge key adds the keys that a mapping lacks, from the earliest mapping that has them', async (t) => {
  const columns = "[&a {value: '07'}, &b {type: long, value: 2}, {<<: *b}, {value: '03', <<: *b}, {<<: [*a, *b]}]";
  t.match(await runJob(formatYamlJob(columns), '--quiet', 'job.yml'), { status: 0, stdout: /^07\t2\t2\t3\t7\n$/ });
});

for (const [title, column, expected] of [
  ['an alias without an anchor', '{value: a, type: *hunter}', /line 8: the alias has no anchor/],
  ['an unknown tag', '{value: !hunter a}', /line 8: the tag is unknown/],
  ['a merged scalar', '{value: a, <<: hunter}', /line 8: << requires a mapping/],
]) {
  t.test(`${title} rejects a YAML job, and is not quoted`, async (t) => {
    const { status, stderr } = await runJob(formatYamlJob(`[${column}]`), '', 'job.yml');
    t.equal(status, 2);
    t.match(stderr, expected);
    t.notMatch(stderr, /hunter/);
  });
}

t.test('a YAML syntax error names its line', async (t) => {
  t.match(await runJob(formatYamlJob('[{value: a}}]'), '', 'job.yml'), {
    status: 2,
    stderr: /job.yml: line 8: invalid YAML/,
  });
});

t.test('a recursive YAML alias is an error', async (t) => {
  t.match(await runJob(formatYamlJob('&list [*list]'), '', 'job.yml'), { status: 2, stderr: /levels of nesting/ });
});
