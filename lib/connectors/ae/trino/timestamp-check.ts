/** Keeps an INSERT into a Parquet table from changing a timestamp. The catalog's zone is not visible, so it is tested. */
import { CommandError } from '../../../util/errors.js';
import { quoteIdentifier, quoteLiteral } from '../sql.js';
import { getPartitionSet } from '../staged-load.js';
import { getRunName } from '../staging/kind.js';
import { buildPartitionFilter } from '../table.js';
import type { StagedLoad } from '../warehouse.js';
import type { Schema } from './schema.js';
import { buildStagedQuery } from './staging.js';
import { mayShiftInParquet } from './table-format.js';

/** Has the server write the first and last staged value of each hour as Parquet. A DST gap includes one if it includes any. */
export async function checkTimestampsStorable(schema: Schema, load: StagedLoad): Promise<void> {
  const names = load.columns.filter((column) => mayShiftInParquet(column, schema.client)).map(({ name }) => name);
  const rows = `SELECT * FROM (${buildStagedQuery(schema, load)}) WHERE ${buildPartitionFilter(getPartitionSet(load).partitions)}`;
  const arrays = [names.map((name) => quoteLiteral(name)), names.map((name) => `staged.${quoteIdentifier(name)}`)];
  const hours =
    `SELECT field.name, ARRAY[min(field.time), max(field.time)] AS bounds FROM (${rows}) AS staged ` +
    `CROSS JOIN UNNEST(${arrays.map((items) => `ARRAY[${items.join(', ')}]`).join(', ')}) AS field (name, time) ` +
    "GROUP BY field.name, date_trunc('hour', field.time)";
  const sample = `${getRunName(load.staging)}_sample`;
  await schema.createTable(
    sample,
    "WITH (format = 'PARQUET') AS SELECT name, time, CAST(time AS varchar) AS text " +
      `FROM (${hours}) CROSS JOIN UNNEST(bounds) AS bound (time)`,
  );
  const [mismatch] = await schema
    .queryRows(
      `SELECT name, text, CAST(time AS varchar) FROM ${schema.qualifyName(sample)} WHERE CAST(time AS varchar) <> text ORDER BY 2 LIMIT 1`,
    )
    .finally(() => schema.dropTable(sample));
  if (!mismatch) return;
  const [name, expected, actual] = mismatch;
  throw new CommandError(
    `column ${name}: ${expected} does not exist in the server's time zone, and an INSERT into the Parquet table ${load.table} ` +
      `would store it as ${actual}; no rows were changed; load it by the file route into a new partition, or into an ORC table`,
  );
}
