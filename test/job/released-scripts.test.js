// The scripts in scripts-0.1.0 are output of that release's datax-compile, as users have stored it. Do not regenerate them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { skipUnlessRunning } from '../services/index.js';
import { createDatabase } from '../support/postgres.js';
import { createTempDirectory, getStdout, runShell } from '../support/shell.js';

const PEOPLE = 'id,name,born\n1,"Lee, Ann",1990/02/03\n2,\\N,2001/12/31\n';

const readScript = (name) => readFileSync(join(import.meta.dirname, 'scripts-0.1.0', name), 'utf8');

/** The standard output of a script, followed by the files that it wrote. */
function runScript(script, env) {
  const cwd = createTempDirectory({ 'job.sh': script, 'people.csv': PEOPLE, 'out/empty': '' });
  return getStdout('sh job.sh 2027-03-01 && cat out/*', { cwd, env });
}

t.test('a released script with transformers and stream plugins gives the same output', async (t) => {
  t.equal(
    await runScript(readScript('stream.sh')),
    ['008', '009', '010'].map((id) => `${id}|# 20270228|2027-01-02 03:04:05|QUJD|3.00\n`).join('') + 'a\tb,c\tnull\n',
  );
});

t.test('a released script with text file plugins gives the same output', async (t) => {
  t.equal(
    await runScript(readScript('text.sh')),
    'id,name,born,ok\n1,"Lee, Ann",1990-02-03,true\n2,null,2001-12-31,true\n',
  );
});

t.test('a released script with AE plugins gives the same output', async (t) => {
  t.equal(
    await runScript(readScript('ae.sh')),
    '1.0|Lee, Ann|1990-02-03 00:00:00|true|20270301\n2.0|null|2001-12-31 00:00:00|true|20270301\n',
  );
});

t.test('a released script with PostgreSQL plugins gives the same output', skipUnlessRunning('postgres'), async (t) => {
  const { jdbcUrl } = await createDatabase(
    t,
    'create table orders (id int, created_at timestamp, is_paid bool, note text); insert into orders values (9)',
  );
  const script = readScript('postgres.sh').replaceAll('127.0.0.1:5432/shop', jdbcUrl.split('//')[1]);
  t.equal(
    await runScript(script, { DATAX_WRITER_PASSWORD: 'unused', DATAX_READER2_PASSWORD: 'unused' }),
    '1|2027-01-01 08:00:00|true|abc!\n2|2027-01-01 08:00:00|true|abc!\n',
  );
});

t.test(
  "pg-write has DataX's casts only with the released order of options",
  skipUnlessRunning('postgres'),
  async (t) => {
    const { env, jdbcUrl } = await createDatabase(t, 'create table days (day date)');
    const destination = `--url postgresql://postgres@${jdbcUrl.split('//')[1]} --table days`;
    const write = (options) =>
      runShell(`stream-read --count 1 --column day:long=20270105 | pg-write ${options}`, { env });
    for (const options of [
      '--table days --column day --time-zone UTC',
      '--table days --by-position --time-zone UTC',
      `${destination} --mode append --column day --time-zone UTC`,
      `--time-zone UTC ${destination} --column day`,
    ]) {
      t.match(await write(options), { status: 1, stderr: "--columns 'day:date' reads yyyyMMdd" }, options);
    }
    t.match(await write(`${destination} --column day --time-zone UTC`), { status: 0, stderr: 'implies --as-datax' });
    t.equal(await getStdout('pg-read --table days | stream-write', { env }), '1970-01-01\n');
  },
);
