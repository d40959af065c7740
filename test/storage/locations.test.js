import t from 'tap';
import { runShell } from '../support/shell.js';

t.test('a URL with credentials is rejected without any part of its secret', async (t) => {
  // These have the lengths of Amazon's keys, so the @ is past the part of a value that an error quotes.
  const credentials = `${'K'.repeat(20)}:${'hidden/key'.repeat(4)}`;
  for (const command of ['s3-read s3a', 's3-write s3a', 'hdfs-read hdfs', 'hdfs-write hdfs']) {
    const { status, stdout, stderr } = await runShell(`${command}://${credentials}@127.0.0.1/a.csv`);
    t.match({ status, stderr }, { status: 2, stderr: '://***@127.0.0.1/a.csv' }, command);
    t.notMatch(stdout + stderr, 'hidden');
  }
});

t.test('credentials are also hidden in a URL whose scheme is missing or mistyped', async (t) => {
  for (const prefix of ['s3-read ', 's3-write s3:/', 'hdfs-read hdfs//', 'hdfs-write ']) {
    const { status, stdout, stderr } = await runShell(`${prefix}key:hidden@127.0.0.1/a.csv`);
    t.match({ status, stderr }, { status: 2, stderr: '@127.0.0.1/a.csv' }, prefix);
    t.notMatch(stdout + stderr, 'hidden', prefix);
  }
});
