// The manual's recipe for event logs: 30 days of gzip JSON Lines with changing keys, loaded by one pipeline.
import { gzipSync } from 'node:zlib';
import t from 'tap';
import { skipUnlessRunning } from '../services/index.js';
import { createBucket } from '../support/s3.js';
import { getStdout } from '../support/shell.js';
import { createWarehouse, WAREHOUSE_CONFIGS } from './warehouses.js';

const DAY_COUNT = 30;
const EVENTS_PER_FILE = 20;
const FIRST_ID = 2n ** 53n + 1n;

/** An event's JSON and its expected row. Keys appear, disappear and change order, and `paid` gains a fraction. */
function createEvent(dayNumber, index) {
  const id = String(FIRST_ID + BigInt(1000 * dayNumber + index));
  const paid = dayNumber === DAY_COUNT ? 1.5 : index;
  const user = { name: `用户 ${index}`, ...(dayNumber >= 10 && { geo: { city: 'Oslo' } }) };
  const members = { paid, user, ...(dayNumber < 20 ? { legacy: true } : { tags: ['a', index] }) };
  const text = JSON.stringify(members).slice(1, -1);
  return {
    line: dayNumber % 2 ? `{"id":${id},${text}}\n` : `{${text},"id":${id}}\n`,
    row: {
      id,
      paid,
      user_name: user.name,
      user_geo_city: user.geo?.city ?? null,
      legacy: members.legacy ?? null,
      tags: members.tags ? JSON.stringify(members.tags) : null,
    },
  };
}

const objects = {};
const expectedRows = [];
for (let dayNumber = 1; dayNumber <= DAY_COUNT; dayNumber++) {
  const day = `2027-01-${String(dayNumber).padStart(2, '0')}`;
  for (const part of [0, 1]) {
    const events = Array.from({ length: EVENTS_PER_FILE }, (_, index) =>
      createEvent(dayNumber, part * EVENTS_PER_FILE + index),
    );
    objects[`events/day=${day}/part-${part}.jsonl.gz`] = gzipSync(events.map(({ line }) => line).join(''));
    expectedRows.push(...events.map(({ row }) => ({ ...row, day, $pt: day })));
  }
}

for (const [name, services] of Object.entries({ embedded: ['minio'], hdfs: ['minio', 'trino', 'hdfs'] })) {
  t.test(
    `${name}: 30 days of event logs load into 30 partitions, and again`,
    skipUnlessRunning(...services),
    async (t) => {
      const { url, env } = await createBucket(t, objects);
      const warehouse = await createWarehouse(WAREHOUSE_CONFIGS[name]);
      const script = `s3-read '${url}/events/' --flatten --partition-columns |
      ae-table-write --table events --partition-by day --mode overwrite`;
      const columns = Object.keys(expectedRows[0]).map((column) => `"${column}"`);
      for (const run of ['the first load', 'a rerun']) {
        await getStdout(script, warehouse.getShellOptions({ env }));
        t.strictSame(await warehouse.queryRecords(`SELECT ${columns} FROM events ORDER BY id`), expectedRows, run);
      }
      t.strictSame(await warehouse.listTempTables(), []);
    },
  );
}
