// Loads, drops and queries of the embedded warehouse that are killed or paused at each access to the table's files.
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { formatStream } from '../support/records.js';
import { getStdout, spawnShell, waitUntil } from '../support/shell.js';
import { createWarehouse, formatIdStream, WAREHOUSE_CONFIGS } from './warehouses.js';

const NODE_OPTIONS = `--require "${join(import.meta.dirname, 'embedded-hooks.cjs')}"`;
/** To a command with this environment, every lease has expired. */
const LATER = { env: { NODE_OPTIONS, CLOCK_OFFSET_MS: 3_600_000 } };
const APPEND = '--table t --partition d';
const OVERWRITE = `${APPEND} --mode overwrite`;

const template = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
for (const id of [1, 2, 3]) await template.load(APPEND, formatIdStream(id));

/** Starts `command` on a partition of three files, with the ids 1 to 3, and waits until it stops before `step`. */
async function startAndStop(command, step, input) {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  cpSync(template.cwd, warehouse.cwd, { recursive: true });
  const env = { NODE_OPTIONS, STOP_AT_STEP: step };
  const child = spawnShell(`exec ${command}`, warehouse.getShellOptions({ input, env }));
  const isStopped = () => readFileSync(`/proc/${child.pid}/stat`, 'utf8').includes(') T ');
  await waitUntil(() => existsSync(join(warehouse.cwd, 'stopped')) && isStopped(), 60_000);
  return { warehouse, child };
}

async function kill(child) {
  child.kill('SIGKILL');
  await child.done;
}

const listFiles = ({ cwd }) => readdirSync(join(cwd, 'warehouse/temp/t/$pt=d')).sort();

t.test('an append adds one file, and an overwrite leaves one', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  cpSync(template.cwd, warehouse.cwd, { recursive: true });
  t.match(listFiles(warehouse).join(), /^data\.parquet(?:,data_\w+\.parquet){2}$/);
  t.strictSame(await warehouse.queryRecords('SELECT id FROM t'), [{ id: 1 }, { id: 2 }, { id: 3 }], 'in load order');
  await warehouse.load(OVERWRITE, formatIdStream(4));
  t.strictSame(listFiles(warehouse), ['data.parquet']);
});

/** The steps of an overwrite of three files, and the ids that the partition has before each. */
const OVERWRITE_STEPS = {
  'moves its file in': [1, 2, 3],
  'deletes the first appended file': [4],
  'deletes the second appended file': [4],
  'renames its file': [4],
};

for (const [index, [step, ids]] of Object.entries(OVERWRITE_STEPS).entries()) {
  t.test(`an overwrite that is killed before it ${step} leaves the old rows or the new`, async (t) => {
    const { warehouse, child } = await startAndStop(`ae-table-write ${OVERWRITE}`, index + 1, formatIdStream(4));
    await kill(child);
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: ids });
    await warehouse.load(APPEND, formatIdStream(5), LATER);
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [...ids, 5] });
    t.equal(listFiles(warehouse).length, ids.length + 1, 'no superseded file remains');
    t.strictSame(await warehouse.listTempTables(), []);
  });

  t.test(`an overwrite that is paused before it ${step} does not change a successor's rows`, async (t) => {
    const { warehouse, child } = await startAndStop(`ae-table-write ${OVERWRITE}`, index + 1, formatIdStream(4));
    await warehouse.load(APPEND, formatIdStream(5), LATER);
    child.kill('SIGCONT');
    await child.done;
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [...ids, 5] });
  });
}

for (const step of [1, 2, 3]) {
  t.test(`a query that an overwrite interrupts before it opens file ${step} sees only the new rows`, async (t) => {
    const { warehouse, child } = await startAndStop("ae-read --plain --sql 'SELECT id FROM t'", step, '');
    await warehouse.load(OVERWRITE, formatIdStream(4));
    child.kill('SIGCONT');
    t.match(await child.done, { status: 0, stdout: /^\{"id":4\}\n$/ });
  });
}

for (const action of ['drop t', 'drop-partition t d']) {
  t.test(`ae-table ${action} excludes loads, and once its lease has expired, drops nothing`, async (t) => {
    const { warehouse, child } = await startAndStop(`ae-table ${action}`, 1, '');
    t.match(await warehouse.write(`${APPEND} --wait 0`, formatIdStream(9)), { status: 1, stderr: /timed out/ });
    await warehouse.load(OVERWRITE, formatIdStream(4), LATER);
    child.kill('SIGCONT');
    t.match(await child.done, { status: 1, stderr: /nothing was dropped/ });
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [4] });
  });
}

t.test('a drop waits for a load that is publishing, and then fences it', async (t) => {
  const { warehouse, child } = await startAndStop(`ae-table-write ${OVERWRITE}`, 1, formatIdStream(4));
  t.match(await warehouse.runShell('ae-table drop-partition t d --wait 0'), { status: 1, stderr: /timed out/ });
  await getStdout('ae-table drop-partition t d', warehouse.getShellOptions(LATER));
  child.kill('SIGCONT');
  t.equal((await child.done).status, 1);
  t.strictSame(await warehouse.getIdsByPartition('t'), {});
});

t.test('a load whose table is dropped while it reads its input does not leave rows without a table', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  cpSync(template.cwd, warehouse.cwd, { recursive: true });
  const writer = warehouse.startWriter(APPEND);
  writer.stdin.write(formatStream('id:long', [{ id: 4 }], { end: null }));
  await waitUntil(async () => (await warehouse.listTempTables()).length > 0);
  await getStdout('ae-table drop t', warehouse.getShellOptions());
  writer.stdin.end('["end",{"records":1}]\n');
  const { status, stderr } = await writer.done;
  t.equal(status, 0, stderr);
  t.strictSame(await warehouse.getIdsByPartition('t'), { d: [4] });
});

t.test('an append to several partitions that is killed between its moves is rolled back', async (t) => {
  const days = [...'abcdefghij'];
  const input = formatStream(
    'id:long,day:string',
    days.map((day) => ({ id: 9, day })),
  );
  const command = 'ae-table-write --table t --partition-by day --add-columns';
  const { warehouse, child } = await startAndStop(command, days.length, input);
  await kill(child);
  t.ok((await warehouse.queryRecords('FROM t WHERE id = 9')).length > 0, 'some partitions were published');
  await warehouse.load('--table t --finish', '', LATER);
  t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1, 2, 3] });
  t.equal(await getStdout('ae-table partitions t | stream-write', warehouse.getShellOptions()), 'd\t3\n');
});

t.test("an append that is paused past its lease adds nothing to a successor's rows", async (t) => {
  const { warehouse, child } = await startAndStop(`ae-table-write ${APPEND}`, 1, formatIdStream(4));
  await warehouse.load(APPEND, formatIdStream(5), LATER);
  child.kill('SIGCONT');
  t.equal((await child.done).status, 1);
  t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1, 2, 3, 5] });
});
