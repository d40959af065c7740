// What a new user sets out to do, each typed from the manual.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import iconv from 'iconv-lite';
import t from 'tap';
import { skipUnlessRunning } from '../services/index.js';
import { splitLines } from '../support/records.js';
import { getStdout, quoteShellWord, runShell } from '../support/shell.js';
import { createExampleFixture } from './fixture.js';

const task = (name, body) =>
  t.test(name, skipUnlessRunning('postgres'), async (t) => body(t, await createExampleFixture(t)));
const query = (sql) => `ae-read --sql ${quoteShellWord(sql)} | stream-write`;

task('preview a query with head', async (t, fixture) => {
  const preview = await runShell(
    "pg-read --sql 'select generate_series(1, 50000000) as n' --plain | head -n 2",
    fixture,
  );
  t.strictSame(preview, { stdout: '{"n":1}\n{"n":2}\n', stderr: '', status: 0 });
});

task('count values with jq', async (t, fixture) => {
  for (const pipeline of [
    'pg-read --table orders --plain | jq -r .os',
    "pg-read --table orders | jq -r 'objects | .os'",
  ]) {
    t.match(await getStdout(`${pipeline} | sort | uniq -c`, fixture), /^ *93 android\n *124 ios\n *93 web\n$/);
  }
});

task('mask a column with jq on the way into a table', async (t, fixture) => {
  const load = (filter) =>
    runShell(`pg-read --table users | ${filter} | ae-table-write --table users --partition all`, fixture);
  t.match(await load(`jq -c 'objects | .email = "***"'`), { status: 3, stderr: /rec-filter CMD/ });
  t.match(await load(`rec-filter jq '.email = "***"'`), { status: 3, stderr: /jq -c/ });
  t.match(await load(`rec-filter jq -c '.email = "***"'`), {
    status: 0,
    stderr: /wrote 3 rows to partition "all" of users/,
  });
  t.equal(await getStdout(query('select distinct email from temp.users'), fixture), '***\n');
});

task("load a vendor's GBK file with three bad rows, then repair and replay the rejects", async (t, fixture) => {
  const rows = Array.from({ length: 20 }, (_, n) => `${n + 1},商店${n},${n % 7 === 3 ? 'N/A' : '1.50'}\r\n`);
  writeFileSync(join(fixture.cwd, 'drop.csv'), iconv.encode(`id,shop,paid\r\n${rows.join('')}`, 'gbk'));
  const columns = "--columns 'id:long,shop,paid:decimal(8,2)'";
  const write = 'ae-table-write --table vendor --partition today';
  const load = (more) => runShell(`file-read drop.csv --header ${columns} ${more} | ${write}`, fixture);
  t.match(await load(''), { status: 3, stderr: /drop.csv.*--encoding/ });
  t.match(await load('--encoding gbk'), { status: 3, stderr: /drop.csv, line 5, column paid: "N\/A".*--max-errors/ });
  t.match(await load('--encoding gbk --max-errors 3 --rejects bad.ndjson'), {
    status: 0,
    stderr: /17 rows.*3 rejected to .*bad.ndjson/,
  });

  const repair = "jq -r .raw bad.ndjson | sed 's|N/A|0|'";
  t.match(await runShell(`${repair} | file-read ${columns} | ${write}`, fixture), { status: 3, stderr: /--exec/ });
  await getStdout(`${repair} > repaired.csv && file-read repaired.csv ${columns} | ${write}`, fixture);
  t.equal(
    await getStdout(query('select count(*), sum(paid), max(shop) from temp.vendor'), fixture),
    '20\t25.50\t商店9\n',
  );
});

task('backfill thirty days with make -j4 when one day fails', async (t, fixture) => {
  const backfill = 'make -j4 -k backfill FROM=2026-12-01 DAYS=30';
  const stamps = () => readdirSync(join(fixture.cwd, 'done'));
  const move = (from, to) =>
    `pg-read --table orders --where "ordered_at::date = '${from}'" | rec-filter sed s/${from}/${to}/ | pg-write --table orders --mode upsert`;
  await getStdout(move('2026-12-13', '2025-12-13'), fixture);
  t.match(await runShell(backfill, fixture), { status: 2, stderr: /no records, so .*2026-12-13.* --allow-empty/ });
  t.equal(stamps().length, 30);
  t.strictSame(
    stamps().filter((name) => name.startsWith('2026-12-13') || !name.endsWith('.json')),
    ['2026-12-13.json.failed'],
  );

  await getStdout(move('2025-12-13', '2026-12-13'), fixture);
  t.equal((await getStdout(backfill, fixture)).match(/pg-read/g).length, 1, 'only that day runs again');
  t.strictSame(
    splitLines(await getStdout('make -s report', fixture))
      .slice(2)
      .map((line) => line.split(/ +/)[1]),
    Array(30).fill('10'),
  );
});

task('export a month as CSV and reconcile it with --summary', async (t, fixture) => {
  await getStdout(
    'pg-read --table orders | ae-table-write --table orders --partition 202612 --summary in.json',
    fixture,
  );
  await getStdout(
    `ae-read --sql 'select * from temp.orders where "$pt" = '"'202612'" | stream-write --format csv --output month.csv --summary out.json`,
    fixture,
  );
  t.equal(
    await getStdout('jq .written in.json out.json; file-read month.csv --header --plain | wc -l', fixture),
    '310\n310\n310\n',
  );
});

task("the crontab line loads yesterday, and prints only the writer's summary line", async (t, { cwd, env }) => {
  await getStdout(
    `pg-read --sql "select 0 as id, localtimestamp - interval '1 day' as ordered_at" | pg-write --table orders`,
    { env },
  );
  const command = readFileSync(join(cwd, 'crontab'), 'utf8').match(/^(?:[\d*]+ ){5}(.*)/m)[1];
  const exports = Object.entries(env).map(([name, value]) => `export ${name}=${quoteShellWord(value)}\n`);
  writeFileSync(join(cwd, 'env'), exports.join(''));
  const night = await runShell(`ln -s ${cwd} ~/nightly; ${command}`);
  t.match(night, {
    status: 0,
    stdout: /^$/,
    stderr: /^ae-table-write: wrote \d+ rows? to partition "[\d-]{10}" of orders .* read, .*\n$/,
  });
});
