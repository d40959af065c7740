import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { skipUnlessRunning } from '../services/index.js';
import { createDatabase } from '../support/postgres.js';
import { createTempDirectory, getStdout, ROOT, runShell } from '../support/shell.js';

const NAMES = ['plain', 'Plain', 'a b', 'a,b', `it's "x"`, '$(touch y) `z` #%:\\', 'log_[0-1]', '订单', 'a\nb', 'user'];
const quoteName = (name) => `"${name.replaceAll('"', '""')}"`;

t.test('snapshot.mk exports every table, whatever its name, and resumes', skipUnlessRunning('postgres'), async (t) => {
  const tables = NAMES.map((name, index) => `create table "My Schema".${quoteName(name)} as select ${index} as id;`);
  const { env } = await createDatabase(t, `create schema "My Schema"; create table other (id int); ${tables.join('')}`);
  const cwd = createTempDirectory({ 'snapshot.mk': readFileSync(join(ROOT, 'examples/snapshot.mk')) });
  const make = "make -s -j2 -f snapshot.mk DAY=day SCHEMA='My Schema'";
  await getStdout(make, { cwd, env });
  const ids = await getStdout("file-read 'snapshot/day/*.parquet' | stream-write | sort -n", { cwd });
  t.equal(ids, NAMES.map((_, index) => `${index}\n`).join(''));
  t.strictSame(readdirSync(cwd), ['snapshot', 'snapshot.mk']);

  const { stderr } = await runShell(`rm snapshot/day/my_schema_user_*; ${make}`, { cwd, env });
  t.equal(stderr.match(/wrote 1 row/g).length, 1);
  t.match(await runShell('make -f snapshot.mk SCHEMA=missing', { cwd, env }), {
    status: 2,
    stderr: 'no tables in the schema missing',
  });
});
