import t from 'tap';
import { skipUnlessRunning } from '../services/index.js';
import { CONNECTORS } from '../support/connectors.js';
import { formatStream, splitLines } from '../support/records.js';
import { getStdout, quoteShellWord } from '../support/shell.js';

const COLUMNS = 'id:long,paid:decimal(38,2),ratio:double,note:string,ok:bool,day:date,seen:timestamp,raw:bytes';
const NAMES = COLUMNS.replace(/:\w+(\(.*?\))?/g, '');
const RECORDS = [
  '{"id":"9223372036854775807","paid":"123456789012345678901234567890123456.78","ratio":0.1,"note":"\\"a\\", \'b\'\\r\\n\\t\\\\\\u0001\u2028中😀 ","ok":true,"day":"1988-07-01","seen":"2024-03-10T02:30:00.123","raw":"/wA="}',
  '{"id":-1,"paid":0.10,"ratio":"-Infinity","note":"","ok":false,"day":null,"seen":null,"raw":"AA=="}',
  '{"id":0,"paid":null,"ratio":null,"note":null,"ok":null,"day":null,"seen":null,"raw":null}',
];

/** Stores differ only in the order of rows and in the zeros after a second. */
const normalizeRows = (text) => splitLines(text.replace(/(\.123)0+"/, '$1"')).sort();

const {
  Presto,
  'Trino on MinIO': onMinio,
  'Trino on HDFS': onHdfs,
  'Trino on MinIO, by SQL': bySql,
  mysql,
  ...paired
} = CONNECTORS;
const servers = skipUnlessRunning('postgres', 'minio', 'trino', 'hdfs');

async function openAll(t, connectors) {
  const opened = Object.entries(connectors).map(async ([name, { open }]) => ({
    name,
    ...(await open(t, NAMES, COLUMNS)),
  }));
  return Promise.all(opened);
}

/** One stage with its own directory and variables, so that two stores of a kind can meet in one pipeline. */
const stage = ({ cwd = '.', env = {} }, command) =>
  `(cd ${quoteShellWord(cwd)} && ${Object.entries(env)
    .map(([name, value]) => `${name}=${quoteShellWord(value)}`)
    .join(' ')} ${command})`;

const readContents = async (destination) =>
  normalizeRows(await getStdout(`${stage(destination, destination.read)} | stream-write --format json`));

t.test('every reader works with every writer', servers, async (t) => {
  const sources = await openAll(t, paired);
  for (const source of sources) await getStdout(source.write, { ...source, input: formatStream(COLUMNS, RECORDS) });
  for (const source of sources) {
    for (const target of await openAll(t, paired)) {
      await getStdout(`${stage(source, source.read)} | ${stage(target, target.write)}`);
      t.strictSame(await readContents(target), RECORDS.toSorted(), `${source.name} to ${target.name}`);
    }
  }
});

t.test(
  'MySQL works with every reader and writer',
  skipUnlessRunning('mysql', 'postgres', 'minio', 'trino', 'hdfs'),
  async (t) => {
    // MySQL has no infinity.
    const records = RECORDS.map((record) => record.replace('"-Infinity"', '-1.5'));
    const [origin] = await openAll(t, { mysql });
    await getStdout(origin.write, { ...origin, input: formatStream(COLUMNS, records) });
    for (const other of await openAll(t, { ...paired, mysql })) {
      const [copy] = await openAll(t, { mysql });
      await getStdout(`${stage(origin, origin.read)} | ${stage(other, other.write)}`);
      await getStdout(`${stage(other, other.read)} | ${stage(copy, copy.write)}`);
      t.strictSame(await readContents(copy), records.toSorted(), `through ${other.name}`);
    }
  },
);

t.test('stream-read works with every writer', servers, async (t) => {
  for (const { open } of Object.values(paired)) {
    const target = await open(t, 'id', 'id:long');
    await getStdout(`stream-read --count 2 --column id:long+1 | ${target.write}`, target);
    t.strictSame(await readContents(target), ['{"id":1}', '{"id":2}']);
  }
});

t.test(
  'every value goes from PostgreSQL through jq to each cluster, and back out',
  skipUnlessRunning('postgres', 'trino', 'presto'),
  async (t) => {
    const [source, ...clusters] = await openAll(t, {
      postgres: paired.postgres,
      directory: paired['Trino on a directory'],
      onMinio,
      onHdfs,
      bySql,
      Presto,
    });
    await getStdout(source.write, { ...source, input: formatStream(COLUMNS, RECORDS) });
    for (const target of clusters) {
      await getStdout(`${stage(source, source.read)} | rec-filter jq -c . | ${stage(target, target.write)}`);
      t.strictSame(await readContents(target), RECORDS.toSorted(), target.name);
    }
  },
);
