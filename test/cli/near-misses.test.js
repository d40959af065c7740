import t from 'tap';
import { skipUnlessRunning } from '../services/index.js';
import { readDirectory } from '../support/files.js';
import { formatStream } from '../support/records.js';
import { createBucket } from '../support/s3.js';
import { createTempDirectory, getStdout, runShell } from '../support/shell.js';

const input = formatStream('id:long', [{ id: 1 }]);

t.test('a near miss is a usage error that ends with the working form', async (t) => {
  const cwd = createTempDirectory({ 'a.csv': '1\n' });
  for (const [command, form] of [
    ['pg-read users', 'use: pg-read --table users'],
    ['mysql-read shop.users', 'use: mysql-read --table shop.users'],
    ['pg-write users', 'use: pg-write --table users'],
    ['ae-table-write users --partition 1', 'use: ae-table-write --table users'],
    ['ae-read users', "use: ae-read --sql 'select * from users'"],
    ['ae-read local:warehouse', 'use: ae-read --server ADDRESS'],
    ["pg-read 'select 1'", 'use: pg-read --sql QUERY'],
    ['pg-read ./daily.sql', 'use: pg-read --sql-file ./daily.sql'],
    ['pg-read --sql daily.sql', 'use: pg-read --sql-file daily.sql'],
    ['mysql-read --sql users', 'use: mysql-read --table users'],
    ["pg-read --table 'select * from users'", 'give a query with --sql'],
    ['pg-read --sql select id from users', 'quote option values that contain spaces'],
    ['pg-read postgresql://me:hunter2@127.0.0.1:1/shop', 'use: pg-read --url URL'],
    ['pg-write --table t --url mysql://me:hunter2@127.0.0.1:1/shop', 'use: mysql-write --url URL --table NAME'],
    ['file-read postgres://me:hunter2@127.0.0.1:1/shop', 'use: pg-read --url URL --table NAME'],
    ['pg-read --table users out.csv', 'use: pg-read … | file-write out.csv'],
    ['pg-write --table t a.csv', 'use: file-read a.csv | pg-write …'],
    ['mysql-write --table t s3://logs/a', 'use: s3-read s3://logs/a | mysql-write …'],
    ['stream-write out.csv', 'use: stream-write --output out.csv'],
    ["file-read 's3://logs/*'", "use: s3-read 's3://logs/*'"],
    ['file-write s3a://logs/a.csv', 'use: s3-write s3a://logs/a.csv'],
    ['stream-write --output hdfs:///a.csv', 'use: hdfs-write hdfs:///a.csv'],
    ['s3-read hdfs:///logs', 'use: hdfs-read hdfs:///logs'],
    ['hdfs-write s3://logs/a.csv', 'use: s3-write s3://logs/a.csv'],
    ['s3-read a.csv', 'use: file-read a.csv'],
    ['file-write file:///data/a.csv', 'use: file-write /data/a.csv'],
    ['file-read oss://logs/a.csv', 'use: s3-read s3://logs/a.csv --endpoint URL'],
    ['file-read http://127.0.0.1:1/a.csv', "use: file-read --exec 'curl -fsSL URL'"],
    ['file-write out/', 'add one, as in out/data.csv'],
    ['pg-read --query x', 'give the query with --sql'],
    ['mysql-read --host x', 'put it in --url'],
    ['ae-read --table users', 'or --list for the tables'],
    ['pg-write --table t --truncate', 'give --mode overwrite'],
    ['pg-read --table t --output a.csv', 'pipe the records to file-write PATH'],
    ['file-write --output a.csv', 'give it as an operand: file-write PATH'],
    ['pg-read --table t --dry-run', 'preview with --describe or --limit'],
  ]) {
    const { status, stdout, stderr } = await runShell(command, { cwd, input });
    t.match({ status, stderr }, { status: 2, stderr: new RegExp(`${RegExp.escape(form)}(?: \\[.*\\])?\n$`) }, command);
    t.notMatch(stdout + stderr, 'hunter2');
  }
  t.strictSame(readDirectory(cwd), { 'a.csv': '1\n' });
});

t.test(
  'an S3 prefix without its slash or wildcard gets the pattern that reads it',
  skipUnlessRunning('minio'),
  async (t) => {
    const { url, env } = await createBucket(t, { 'logs/day=1/a.csv': '1\n', 'logs-old.csv': '2\n' });
    for (const [key, pattern] of [
      ['logs', `${url}/logs/`],
      ['logs/day', `'${url}/logs/day*'`],
    ]) {
      const { status, stderr } = await runShell(`s3-read ${url}/${key}`, { env });
      t.strictSame(
        [status, stderr],
        [1, `s3-read: nothing matches ${url}/${key}; for the objects under this prefix, use ${pattern}\n`],
      );
      t.equal(await getStdout(`s3-read ${pattern} --list`, { env }), `${url}/logs/day=1/a.csv\n`);
    }
    t.equal((await runShell(`s3-read ${url}/absent`, { env })).stderr, `s3-read: nothing matches ${url}/absent\n`);
  },
);
