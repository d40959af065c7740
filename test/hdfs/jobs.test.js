import { randomBytes } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import t from 'tap';
import { getService, runSql, skipUnlessRunning } from '../services/index.js';
import { createHdfsDirectory } from '../support/hdfs.js';
import { createJob, createMultiEntryJob, createStreamReader } from '../support/jobs.js';
import { formatStream } from '../support/records.js';
import { createBucket } from '../support/s3.js';
import { createTempDirectory, getStdout, runShell } from '../support/shell.js';

const ID = '0c1d2e3f_0000_4000_8000_0123456789ab';
const ONE_ROW = createStreamReader([
  { type: 'long', value: '7' },
  { type: 'string', value: ' "a' },
]);
const toHiveColumns = (types) => Object.entries(types).map(([name, type]) => ({ name, type }));
const TEXT = { defaultFS: 'file:///', fileType: 'text', fieldDelimiter: '\u0001', nullFormat: '\\N' };

function createWriter(parameter) {
  const column = toHiveColumns({ id: 'INT', name: 'STRING' });
  return { name: 'hdfswriter', parameter: { ...TEXT, fileName: 'part', writeMode: 'truncate', column, ...parameter } };
}

const createReader = (parameter) => ({ name: 'hdfsreader', parameter: { ...TEXT, column: ['*'], ...parameter } });
const runJob = (job, env, command = 'datax-run') =>
  runShell(`${command} job.json`, { cwd: createTempDirectory({ 'job.json': job }), env });

async function getJobStdout(job, env, command) {
  const { status, stdout, stderr } = await runJob(job, env, command);
  if (status !== 0) throw new Error(`status ${status}: ${stderr}`);
  return stdout;
}

t.test('hdfswriter replaces only its own files, and hdfsreader reads them', skipUnlessRunning('hdfs'), async (t) => {
  const directory = await createHdfsDirectory(t, { [`part__${ID}`]: '1\u0001old\n', other: '2\u0001kept\n' });
  const { port } = getService('hdfs');
  const hadoopConfig = {
    'dfs.nameservices': 'ns',
    'dfs.ha.namenodes.ns': 'nn1',
    'dfs.namenode.http-address.ns.nn1': `127.0.0.1:${port}`,
    'dfs.client.failover.proxy.provider.ns': 'ConfiguredFailoverProxyProvider',
    HADOOP_USER_NAME: directory.settings.user,
  };
  const location = { defaultFS: 'hdfs://ns', path: directory.path, hadoopConfig };
  await getJobStdout(createJob(ONE_ROW, createWriter({ ...location, compress: 'GZIP' })));
  t.strictSame(await directory.listNames(), ['other', `part__${'0'.repeat(32)}.gz`]);
  t.equal(await getJobStdout(createJob(createReader(location))), '2|kept\n7| "a\n');
  const { status, stderr } = await runJob(createJob(ONE_ROW, createWriter({ ...location, writeMode: 'nonConflict' })));
  t.equal(status, 1);
  t.match(stderr, /\.gz exists already/);
});

t.test('hdfsreader selects the Parquet columns of hdfswriter by index', skipUnlessRunning('hdfs'), async (t) => {
  const { path, env } = await createHdfsDirectory(t);
  const location = { defaultFS: getService('hdfs').defaultFs, path, fileType: 'parquet' };
  await getJobStdout(createJob(ONE_ROW, createWriter(location)), env);
  const column = [
    { index: 1, type: 'string' },
    { value: 'x', type: 'string' },
    { index: 0, type: 'long' },
  ];
  t.equal(await getJobStdout(createJob(createReader({ ...location, column })), env), ' "a|x|7\n');
});

t.test("Addax's overwrite replaces every file that Hive reads", async (t) => {
  const path = createTempDirectory({ '000000_0': 'old\n', '.hidden': '', 'dt=1/a': '' });
  const writer = createWriter({ path, writeMode: 'overwrite' });
  await getJobStdout({ job: { content: { reader: ONE_ROW, writer } } });
  t.strictSame(readdirSync(path), ['.hidden', 'dt=1', `part__${'0'.repeat(32)}`]);
});

t.test('a value that the Hive column cannot store fails the job, and the old file stays', async (t) => {
  const path = createTempDirectory({ [`part__${ID}`]: 'old\n' });
  const cases = [
    ['TINYINT', '128', /"?128"? /],
    ['VARCHAR(2)', 'abc', /"abc" /],
    ['DATE', 'today', /"today" /],
    ['STRING', 'a\nb', /contains a line end/],
  ];
  for (const [type, value, message] of cases) {
    const writer = createWriter({ path, column: [{ name: 'c', type }] });
    const { status, stderr } = await runJob(createJob(createStreamReader([{ type: 'string', value }]), writer));
    t.equal(status, 1, type);
    t.match(stderr, message);
  }
  const { stderr } = await runJob(createJob(ONE_ROW, createWriter({ path, column: [{ name: 'c', type: 'int' }] })));
  t.match(stderr, /needs 1 input column, got 2/);
  t.strictSame(readdirSync(path), [`part__${ID}`]);
});

t.test('unsupported settings are rejected when the job is compiled', async (t) => {
  const path = '/unused';
  const cases = [
    [createReader({ path, fileType: 'ORC' }), createWriter({ path, fileType: 'orc' })],
    [
      createReader({ path: '/{a,b/*', haveKerberos: true }),
      createWriter({ path: 'relative', defaultFS: 'viewfs://a' }),
    ],
    [createReader({ path }), createWriter({ path, column: toHiveColumns({ a: 'array<int>', b: 'number' }) })],
    [createReader({ path }), createWriter({ path, compress: 'BZIP2', fieldDelimiter: '\\t' })],
  ];
  const messages = [
    [/reader.parameter.fileType: "ORC" is not supported; .*ae-read/, /"orc" is not supported; write parquet/],
    [/haveKerberos: is not supported/, /not a valid glob/, /expected an absolute path/, /defaultFS: expected hdfs/],
    [/column\[0\].type: "array<int>" is not supported/, /column\[1\].type: column b: expected a Hive type/],
    [/"BZIP2" is not supported; use gzip/, /fieldDelimiter: starts with a literal backslash/],
  ];
  for (const [index, plugins] of cases.entries()) {
    const { status, stdout, stderr } = await runJob(createJob(...plugins), {}, 'datax-compile --check');
    t.equal(status, 2);
    for (const message of messages[index]) t.match(stdout + stderr, message);
  }
});

t.test('hdfsreader keeps the blank lines of a one-column table, and unquotes only csv', async (t) => {
  const path = createTempDirectory({ a: '"a"\n\n\\N\n' });
  const reader = { path, column: [{ index: 0, type: 'string' }] };
  t.equal(await getJobStdout(createJob(createReader(reader))), '"a"\n\nnull\n');
  t.equal(await getJobStdout(createJob(createReader({ ...reader, fileType: 'csv' }))), 'a\nnull\n');
});

t.test('the globs of hdfsreader select what they do in Hadoop', skipUnlessRunning('hdfs', 'minio'), async (t) => {
  const names = ['a.txt', 'dt=1/b.txt', 'dt=2/c.txt', 'dt=2/h=0/d', 'dt=30/e'];
  const files = Object.fromEntries(names.map((name) => [name, `${basename(name)[0]}\n`]));
  const [directory, bucket] = [await createHdfsDirectory(t, files), await createBucket(t, files)];
  const hadoopConfig = { 'fs.s3a.path.style.access': true };
  for (const [location, root, env] of [
    [{}, createTempDirectory(files)],
    [{ defaultFS: getService('hdfs').defaultFs }, directory.path, directory.env],
    [{ defaultFS: `s3a://${bucket.name}`, hadoopConfig }, '', bucket.env],
  ]) {
    const globs = { '*.txt': 'a', 'dt=?': 'bcd', 'dt={1,30,4}/*': 'be', 'dt=[^1]*/?': 'e' };
    const readers = Object.keys(globs).map((glob) => [createReader({ ...location, path: `${root}/${glob}` })]);
    const stdout = await getJobStdout(createMultiEntryJob(readers), env);
    t.equal(stdout.replaceAll('\n', ''), Object.values(globs).join(''), location.defaultFS);
  }
});

t.test('successOnNoFile allows an input without files, but no missing path or loss of old data', async (t) => {
  const path = createTempDirectory({ 'in/_SUCCESS': '', [`out/part__${ID}`]: 'old\n' });
  const [input, output] = [`${path}/in`, { path: `${path}/out` }];
  const runReader = (parameter, writer) => runJob(createJob(createReader(parameter), writer));
  t.match(await runReader({ path: input }), { status: 1, stderr: /nothing matches/ });
  for (const more of [{}, { path: `${path}/*.txt`, fileType: 'parquet', column: [{ index: 0, type: 'long' }] }]) {
    t.has(await runReader({ path: input, successOnNoFile: true, ...more }), { status: 0, stdout: '' });
  }
  t.match(await runReader({ path: `${path}/typo`, successOnNoFile: true }), { status: 1, stderr: /no such file/ });
  const reader = { path: input, successOnNoFile: true };
  t.match(await runReader(reader, createWriter(output)), { status: 1, stderr: /--allow-empty/ });
  t.has(await runReader(reader, createWriter({ ...output, writeMode: 'append' })), { status: 0 });
  t.ok(readdirSync(output.path).includes(`part__${ID}`));
});

t.test("hdfsreader takes Hive's type names, and hivePartitionColumn adds no column", async (t) => {
  const path = createTempDirectory({ 'dt=1/a': '07\u00011.50\u0001text\n' });
  const column = ['INT', 'decimal(12,2)', 'varchar(2)'].map((type, index) => ({ type, index }));
  const hivePartitionColumn = [{ type: 'string', value: 'dt' }];
  const { stdout, stderr } = await runJob(createJob(createReader({ path, column, hivePartitionColumn })));
  t.equal(stdout, '7|1.50|text\n');
  t.match(stderr, /hivePartitionColumn: adds no column/);
});

const HIVE_TABLE = [
  // The stream's type, Hive's type, Trino's type, the value, and its text in Trino.
  ['long', 'int', 'integer', '-2147483648', '-2147483648'],
  ['long', 'bigint', 'bigint', '"9223372036854775807"', '9223372036854775807'],
  ['string', 'decimal(30,2)', 'decimal(30,2)', '"12345678901234567890.125"', '12345678901234567890.13'],
  ['double', 'float', 'real', '0.5', '5.0E-1'],
  ['double', 'double', 'double', '1e21', '1.0E21'],
  ['long', 'boolean', 'boolean', '1', 'true'],
  ['string', 'string', 'varchar', '" \\"中\\\\,\\t"', ' "中\\,\t'],
  ['string', 'string', 'varchar', '""', ''],
  ['timestamp', 'date', 'date', '"2027-01-02T00:00:00"', '2027-01-02'],
  ['timestamptz', 'timestamp', 'timestamp', '"2027-01-01T20:00:00.125Z"', '2027-01-02 04:00:00.125'],
  ['bytes', 'binary', 'varbinary', '"/wA="', 'FF00'],
];

for (const [fileType, compress, format] of [
  ['text', 'gzip', 'TEXTFILE'],
  ['text', 'zstd', 'TEXTFILE'],
  ['text', 'snappy', 'TEXTFILE'],
  ['parquet', 'snappy', 'PARQUET'],
]) {
  t.test(`a Hive table reads back ${fileType} with ${compress}`, skipUnlessRunning('trino'), async (t) => {
    const listColumns = (formatColumn) => HIVE_TABLE.map((column, index) => formatColumn(`c${index}`, column)).join();
    const records = [`{${listColumns((name, column) => `"${name}":${column[3]}`)}}`, '{"c0":null}'];
    const input = formatStream(
      listColumns((name, [type]) => `${name}:${type}`),
      records,
    );
    const path = createTempDirectory();
    const column = HIVE_TABLE.map(([, type], index) => ({ name: `c${index}`, type }));
    const job = createJob(ONE_ROW, createWriter({ path, column, fileType, compress }));
    // The job's writer reads records of every type, which no reader of a job generates.
    const script = await getJobStdout(job, {}, 'datax-compile --time-zone Asia/Shanghai');
    await getStdout(/file-write .*/s.exec(script)[0], { input });

    const { server } = getService('trino');
    const table = `hive.ta.external_${randomBytes(6).toString('hex')}`;
    const definitions = listColumns((name, column) => `${name} ${column[2]}`);
    await runSql(
      server,
      `create table ${table} (${definitions}) with (format = '${format}', external_location = 'file://${path}')`,
    );
    t.teardown(() => runSql(server, `drop table ${table}`));
    const values = listColumns((name, [type]) => (type === 'bytes' ? `to_hex(${name})` : `cast(${name} as varchar)`));
    t.strictSame(await runSql(server, `select ${values} from ${table} order by c0`), [
      HIVE_TABLE.map((column) => column[4]),
      HIVE_TABLE.map(() => null),
    ]);
  });
}

t.test(
  'a defaultFS of s3a:// uses the keys in hadoopConfig, which stay secret',
  skipUnlessRunning('minio'),
  async (t) => {
    const { name, settings } = await createBucket(t);
    const { accessKeyId, secretAccessKey } = settings.credentials;
    const hadoopConfig = {
      'fs.s3a.endpoint': settings.endpoint,
      'fs.s3a.path.style.access': true,
      'fs.s3a.access.key': accessKeyId,
      'fs.s3a.secret.key': secretAccessKey,
    };
    const location = { defaultFS: `s3a://${name}`, path: '/t', hadoopConfig };
    const job = createJob(ONE_ROW, createWriter(location));
    t.notMatch(await getJobStdout(job, {}, 'datax-compile'), secretAccessKey);
    await getJobStdout(job);
    await getJobStdout(createJob(ONE_ROW, createWriter({ ...location, writeMode: 'append' })));
    t.equal(await getJobStdout(createJob(createReader(location))), '7| "a\n7| "a\n');
  },
);

t.test('osswriter replaces only its own objects, and ossreader reads them', skipUnlessRunning('minio'), async (t) => {
  const bucket = await createBucket(t, { [`day1__${'a'.repeat(32)}.csv`]: 'old\n', day10: 'kept\n' });
  const { endpoint, credentials } = bucket.settings;
  const access = {
    endpoint,
    bucket: bucket.name,
    accessId: credentials.accessKeyId,
    accessKey: credentials.secretAccessKey,
  };
  const createOssWriter = (more) => ({
    name: 'osswriter',
    parameter: { ...access, object: 'day1', writeMode: 'truncate', fileFormat: 'csv', suffix: '.csv', ...more },
  });
  await getJobStdout(createJob(ONE_ROW, createOssWriter()));
  const reader = { name: 'ossreader', parameter: { ...access, object: ['day1_*'], column: ['*'] } };
  t.equal(await getJobStdout(createJob(reader)), '7| "a\n');
  const missing = { ...reader, parameter: { ...reader.parameter, object: ['none'], successOnNoObject: true } };
  t.equal(await getJobStdout(createJob(missing)), '');
  await getJobStdout(createJob(ONE_ROW, createOssWriter({ writeSingleObject: true })));
  t.strictSame(await bucket.keys(), ['day1', 'day10']);
  const { status, stderr } = await runJob(createJob(ONE_ROW, createOssWriter({ encrypt: true })));
  t.equal(status, 2);
  t.match(stderr, /encrypt: is not supported/);
});
