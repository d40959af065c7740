import t from 'tap';
import { RUN_MULTIPLIER } from '../support/property.js';
import { getStdout } from '../support/shell.js';
import { createTestFunction, OVERWRITE } from './file-route.js';
import { WAREHOUSE_CONFIGS } from './warehouses.js';

const OVERWRITE_COUNT = 10 * RUN_MULTIPLIER;
const ROW_COUNT = 2000;

createTestFunction(
  t,
  'minio',
  WAREHOUSE_CONFIGS,
)('a query sees exactly one load all through a series of overwrites', async (t, warehouse) => {
  // Each load has its own number of rows, and so a file of another size.
  const overwrite = (loadId) =>
    getStdout(
      `stream-read --count ${ROW_COUNT + loadId} --column id:long+1 --column load:long=${loadId} | ae-table-write ${OVERWRITE}`,
      warehouse.getShellOptions(),
    );
  await overwrite(0);
  let isLoading = true;
  const [results, errors] = [[], []];
  async function queryRepeatedly() {
    while (isLoading) {
      await warehouse.runSql('SELECT load, count(*), count(DISTINCT id) FROM %.t GROUP BY 1').then(
        (rows) => results.push(rows),
        (error) => errors.push(error.message),
      );
    }
  }
  const queries = queryRepeatedly();
  try {
    for (let loadId = 1; loadId <= OVERWRITE_COUNT; loadId++) await overwrite(loadId);
  } finally {
    isLoading = false;
    await queries;
  }
  const isOneLoad = ([[loadId, rowCount, idCount] = [], ...others]) =>
    others.length === 0 && rowCount === ROW_COUNT + loadId && idCount === rowCount;
  t.strictSame(
    results.filter((rows) => !isOneLoad(rows)),
    [],
  );
  t.ok(new Set(results.map(String)).size > 1, 'the queries overlapped the loads');
  // A query that lists the old file and then opens the new one fails.
  t.ok(errors.length <= OVERWRITE_COUNT, 'at most one query fails for each overwrite', { errors });
  t.comment(`${results.length} queries succeeded and ${errors.length} failed`);
});
