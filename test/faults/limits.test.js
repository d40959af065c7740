// Input past each limit of the manual. Where it is endless, only a rejection can end the test.
import t from 'tap';
import { encodeFooter, FILE, MAGIC } from '#lib/formats/parquet/footer.js';
import { ELEMENT, encodeSchema, PHYSICAL, REPETITION } from '#lib/formats/parquet/schema.js';
import { ThriftStruct } from '#lib/formats/parquet/thrift.js';
import { skipUnlessRunning } from '../services/index.js';
import { createMysqlDatabase } from '../support/mysql.js';
import { createTempDirectory, measurePeakMemory } from '../support/shell.js';

const MAX_MEGABYTES = 160;
/** A record is buffered up to its limit of 64 MiB. */
const MAX_RECORD_MEGABYTES = 180;
const MAX_DUCKDB_MEGABYTES = 400;
/** Memory grows with a list of files, as datax-incremental(7) states. */
const MAX_FILE_LIST_MEGABYTES = 350;
const ENDLESS_LINE = 'tr \\\\0 x </dev/zero';

function createParquetFile(columnCount, groupCount = 0) {
  const group = new ThriftStruct().setBinary(ELEMENT.name, 'g').setInteger(ELEMENT.childCount, 'i32', 1);
  const createElement = (index) =>
    new ThriftStruct()
      .setInteger(ELEMENT.type, 'i32', PHYSICAL.int64)
      .setInteger(ELEMENT.repetition, 'i32', REPETITION.optional)
      .setBinary(ELEMENT.name, `c${index}`);
  const footer = new ThriftStruct()
    .setStructList(
      FILE.schema,
      encodeSchema(
        Array.from({ length: columnCount }, (_, index) => [...Array(groupCount).fill(group), createElement(index)]),
      ),
    )
    .setInteger(FILE.rowCount, 'i64', 0)
    .setStructList(FILE.rowGroups, []);
  return Buffer.concat([MAGIC, encodeFooter(footer)]);
}

async function assertRejected(t, { script, files, env, status = 1, message, maxMegabytes = MAX_MEGABYTES }) {
  const result = await measurePeakMemory(script, { cwd: createTempDirectory(files), env });
  t.match({ status: result.status, stderr: result.stderr }, { status, stderr: message });
  t.ok(result.megabytes < maxMegabytes, `${result.megabytes} MiB`);
}

const CASES = {
  'an endless JSON line': {
    script: `${ENDLESS_LINE} | file-read --format jsonl --columns a`,
    message: /line 1: the record is longer than the limit of 64 MiB/,
    maxMegabytes: MAX_RECORD_MEGABYTES,
  },
  'an endless element of a JSON document': {
    script: `{ echo '[{"a":['; yes 1234567890,; } | file-read --format json --columns a`,
    message: /line 1: the record is longer than the limit of 64 MiB/,
    maxMegabytes: MAX_RECORD_MEGABYTES,
  },
  'a JSON record with 1,000,000 levels': {
    files: { 'in.jsonl': `${'{"a":'.repeat(1e6)}1${'}'.repeat(1e6)}` },
    script: 'file-read in.jsonl --flatten',
    message: /in.jsonl, line 1: .*nested deeper than the limit of 1000/,
  },
  'a JSON record with 500,000 keys': {
    script: `{ printf {; seq -f '"k%g":1,' 500000 | tr -d '\\n'; echo '"a":1}'; } >in.jsonl; file-read in.jsonl`,
    message: /in.jsonl, line 1: the key "k10001" is over the limit of 10000 distinct keys/,
  },
  'a JSON record that [*] expands to 1,000,000,000 rows': {
    files: { 'in.jsonl': JSON.stringify({ a: Array(1000).fill(1) }) },
    script: `file-read in.jsonl --json-path 'a@$.a[*]' --json-path 'b@$.a[*]' --json-path 'c@$.a[*]'`,
    message: /in.jsonl, line 1: .*1000000000 rows, over the limit of 10000000/,
  },
  'a zstd frame with a window of 256 MiB': {
    files: { in: Buffer.from('28b52ffd009009000061', 'hex') },
    script: 'file-read in',
    message: /in is .*zstd.*too much memory/,
  },
  'an endless snappy chunk': {
    script: `{ printf '\\0\\0\\0\\1'; ${ENDLESS_LINE}; } | file-read --compress snappy`,
    message: /standard input is .*snappy.*longer than 16 MiB/,
  },
  'a Parquet file with 20,000 columns': {
    files: { 'in.parquet': createParquetFile(20_000) },
    script: 'file-read in.parquet',
    message: /20000 columns are over the limit of 10000.*in.parquet/,
    maxMegabytes: MAX_DUCKDB_MEGABYTES,
  },
  'a Parquet column with 20,000 levels': {
    files: { 'in.parquet': createParquetFile(1, 20_000) },
    script: 'file-read in.parquet',
    message: /in.parquet: column "g" has 20001 levels, expected at most 100; omit it/,
    maxMegabytes: MAX_DUCKDB_MEGABYTES,
  },
  'a Parquet footer of 512 MiB': {
    script: "truncate -s 600M in.parquet; printf '\\0\\0\\0\\40PAR1' >>in.parquet; file-read in.parquet",
    message: /in.parquet .*footer declares 536870912 bytes, expected at most 268435456/,
  },
  'a glob with 2^40 alternatives': {
    script: `file-read --hadoop-globs '${'{a,b}'.repeat(40)}*'`,
    status: 2,
    message: /at most 1000 alternatives/,
  },
  'a range of 1,000,000,000 tables': {
    script: "pg-read --url postgresql://127.0.0.1:1 --table 'log_[1-1000000000]'",
    status: 2,
    message: /has 1000000000 tables, over the limit of 10000/,
  },
  'a state file of 1 GiB': {
    files: { in: 'a\n' },
    script: 'truncate -s 1G state; file-read in --incremental --state state',
    status: 2,
    message: /--state state is damaged, or is not a state file/,
  },
  'a JSON job with 100,000 levels': {
    files: { 'job.json': `{"job":${'['.repeat(100_000)}` },
    script: 'datax-compile job.json',
    status: 2,
    message: /job.json.*nesting is deeper than the limit of 64/,
  },
  'a YAML job with 100 levels': {
    files: { 'job.yml': `job: ${'['.repeat(100)}${']'.repeat(100)}` },
    script: 'datax-compile job.yml',
    status: 2,
    message: /job.yml.*64 levels of nesting/,
  },
  'a load of 1,000,000,000 partitions': {
    env: { AE_SERVER: 'local:warehouse' },
    script: 'stream-read --count 1000000000 --column id:long+1 | ae-table-write --table t --partition-by id',
    message: /row 1001, column id: --partition-by gives more than 1,000 partitions/,
    maxMegabytes: MAX_DUCKDB_MEGABYTES,
  },
};

for (const [name, limitCase] of Object.entries(CASES)) {
  t.test(`${name} is rejected in bounded memory`, (t) => assertRejected(t, limitCase));
}

t.test('a MySQL row of 100 MB is rejected in bounded memory', skipUnlessRunning('mysql'), async (t) => {
  await assertRejected(t, {
    env: (await createMysqlDatabase(t)).env,
    script: `mysql-read --sql "select repeat('x', 50000000) a, repeat('y', 50000000) b"`,
    message: /a row is over the limit of 64 MiB/,
    maxMegabytes: MAX_RECORD_MEGABYTES,
  });
});

t.test('an incremental read of 100,000 files has bounded memory, and one more file is rejected', async (t) => {
  const cwd = createTempDirectory();
  const read = 'file-read in --incremental --state state';
  const load = `${read} | file-write 'out-*' --mode append --state state`;
  for (const [script, expected] of [
    [`mkdir in; seq 100000 | split -l 1 -a 4 - in/; ${load}`, { status: 0, stderr: /wrote 100,000 rows/ }],
    [load, { status: 0, stderr: /the increment has no rows/ }],
    [`echo 0 >in/0; ${read}`, { status: 2, stderr: /100,001 files match, over the limit of 100000/ }],
  ]) {
    const { status, stderr, megabytes } = await measurePeakMemory(script, { cwd });
    t.match({ status, stderr }, expected);
    t.ok(megabytes < MAX_FILE_LIST_MEGABYTES, `${megabytes} MiB`);
  }
});
