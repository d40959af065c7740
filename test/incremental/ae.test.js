import t from 'tap';
import { createWarehouse, WAREHOUSE_CONFIGS } from '../ae/warehouses.js';
import { formatStream } from '../support/records.js';
import { quoteShellWord } from '../support/shell.js';
import { createLoader } from './databases.js';

for (const name of ['embedded', 'directory', 'presto']) {
  const config = WAREHOUSE_CONFIGS[name];
  t.test(`${name}: ae-read continues from an integer, a date and timestamps`, config.testOptions, async (t) => {
    const warehouse = await createWarehouse(config);
    const addRows = (...rows) =>
      warehouse.load(
        '--table t --partition p --appid demo',
        formatStream(
          'id:long,at:timestamp',
          rows.map(([id, at]) => ({ id, at })),
        ),
      );
    const sql = `select id, "at" as local_time, cast("at" as date) as day, cast("at" as timestamp with time zone) as instant from t`;
    const cases = [
      ['id --lookback 0', [3, 4]],
      ['day --lookback 0', [3, 4]],
      ['local_time --lookback 0', [3, 4]],
      ['instant --lookback 0', [3, 4]],
      ['LOCAL_TIME', [2, 3, 4]],
    ].map(([cursor, expectedIds], index) => {
      const { cwd, env } = warehouse.getShellOptions();
      const server = env.AE_SERVER.replace('local:', `local:${cwd}/`);
      const zone = index % 2 === 0 ? 'UTC' : 'America/New_York';
      const loader = createLoader('ae-read', { env: { ...env, AE_SERVER: server, TZ: zone } });
      return {
        cursor,
        expectedIds,
        load: () => loader.loadIds(`--sql ${quoteShellWord(sql)} --incremental ${cursor}`),
      };
    });

    await addRows([1, '2026-01-01T10:00:00'], [2, '2026-01-02T10:00:00.125']);
    for (const { cursor, load } of cases) t.strictSame(await load(), [1, 2], cursor);
    await addRows([3, '2026-01-02T10:00:00.125'], [4, '2026-01-03T10:00:00']);
    for (const { cursor, expectedIds, load } of cases) t.strictSame(await load(), expectedIds, cursor);
  });
}
