import t from 'tap';
import { formatStackTrace } from '#lib/cli/stack-trace.js';

const listMessages = (error, env = {}) => formatStackTrace(error, env).match(/^\S.*/gm);

t.test('a stack trace lists each cause once, even if the causes form a cycle', async (t) => {
  const inner = new TypeError('inner');
  inner.cause = new Error('outer', { cause: inner });
  t.strictSame(listMessages(inner.cause), ['Error: outer', 'Caused by: TypeError: inner']);
});

t.test('a stack trace omits secrets', async (t) => {
  for (const [message, expected] of [
    ['at postgresql://u:s3cret@host/d', 'at postgresql://u:***@host/d'],
    ['near "secretKey": "s3cret"', 'near "secretKey": ***'],
    ['rejected from-env', 'rejected ***'],
    ['rejected mysql-env in /home', 'rejected *** in /home'],
    ['line 2:\n  s3cret', 'line 2:'],
  ]) {
    const env = { PGPASSWORD: 'from-env', MYSQL_PWD: 'mysql-env', PWD: '/home' };
    t.strictSame(listMessages(new Error(message), env), [`Error: ${expected}`]);
  }
});
