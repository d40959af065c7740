import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import t from 'tap';
import { loadJobSecrets, secretOptions } from '#lib/job/secret-options.js';
import { createJob, createPostgresPlugin, createStreamReader, PRINT_WRITER } from '../support/jobs.js';
import { createTempDirectory, runShell } from '../support/shell.js';

t.test('the query and the password of a job URL are never printed', async (t) => {
  const bodies = {
    '/warning.json': JSON.stringify(createJob(createStreamReader([{ value: 'a', remark: 'x' }]), PRINT_WRITER)),
    '/broken.json': '{',
  };
  const server = createServer(({ url }, response) => {
    const body = bodies[url.split('?')[0]];
    response.writeHead(body && url.endsWith('?auth=hunter') ? 200 : 404).end(body);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.teardown(() => server.close());
  const host = `127.0.0.1:${server.address().port}`;
  for (const [command, expectedStatus] of [
    [`datax-compile 'http://${host}/warning.json?auth=hunter'`, 0],
    [`datax-compile --check 'http://${host}/warning.json?auth=hunter'`, 0],
    [`datax-compile 'http://${host}/broken.json?auth=hunter'`, 2],
    [`datax-run 'http://${host}/missing.json?token=hunter'`, 2],
    [`datax-run 'http://hunter@${host}/warning.json'`, 2],
    [`datax-compile --check 'http://${host}/missing.json?auth=${'hunter'.repeat(1000)}'`, 2],
  ]) {
    const { status, stdout, stderr } = await runShell(command);
    t.equal(status, expectedStatus, command);
    t.match(stdout + stderr, /\/\w+\.json/);
    t.notMatch(stdout + stderr, /hunter/);
  }
});

const compileReader = (jdbcUrl, password) =>
  runShell('datax-compile -', {
    input: JSON.stringify(createJob(createPostgresPlugin('reader', { jdbcUrl }, { table: 't', password }))),
  });

t.test('an error about a placeholder quotes no part of a secret', async (t) => {
  for (const [jdbcUrl, password] of [
    ['jdbc:postgresql://127.0.0.1/d', 'ab${hunter}'],
    ['jdbc:postgresql://127.0.0.1/d', '${hunter-2}'],
    ['jdbc:postgresql://127.0.0.1/d', '${enc:hunter}'],
    ['jdbc:postgresql://127.0.0.1/d?password=ab${hunter}', 'x'],
    ['jdbc:postgresql://u:ab${hunter}@127.0.0.1/d', 'x'],
  ]) {
    const { status, stdout, stderr } = await compileReader(jdbcUrl, password);
    t.equal(status, 2, jdbcUrl + password);
    t.notMatch(stdout + stderr, /hunter/);
  }
});

t.test('a variable that stands for an entire password is named when it is unset', async (t) => {
  t.match(await compileReader('jdbc:postgresql://127.0.0.1/d', '${pw}'), { status: 2, stderr: /variable pw is unset/ });
});

t.test('a password may contain the start of a placeholder', async (t) => {
  t.equal((await compileReader('jdbc:postgresql://127.0.0.1/d', 'a${b')).status, 0);
});

const TWO_ENTRY_JOB = {
  job: { content: ['one', 'two'].map((key) => ({ reader: { name: `${key}reader`, parameter: { key } } })) },
};

function loadPassword(stageName, env = {}) {
  const path = join(createTempDirectory({ 'job.json': TWO_ENTRY_JOB }), 'job.json');
  const secrets = secretOptions.secrets.parse(`${stageName}.password@${path}`);
  return loadJobSecrets(
    { secrets },
    { env },
    { tworeader: (parameter) => ({ password: parameter.get('key').getText() }) },
  );
}

t.test('--secrets reads the content entry that it names', async (t) => {
  t.strictSame(await loadPassword('reader2'), { password: 'two' });
});

t.test("a stage's environment variable takes precedence over the job file", async (t) => {
  t.strictSame(await loadPassword('reader2', { DATAX_READER2_PASSWORD: 'env' }), { password: 'env' });
});

t.test("--secrets does not read another connector's plugin, or a missing entry", async (t) => {
  await t.rejects(loadPassword('reader'), /has no password for its reader; set DATAX_READER_PASSWORD/);
  await t.rejects(loadPassword('reader3'), /has no password for its reader3/);
});
