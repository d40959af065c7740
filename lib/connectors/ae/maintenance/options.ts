/** The operands and options of `ae-table`. */
import { defineOptions, type Values } from '../../../options/table.js';
import { quoteValue, UsageError } from '../../../util/errors.js';
import { formatSuggestion } from '../../../util/suggest.js';
import { serverOption } from '../options.js';
import { parsePartition, parseTableName } from '../table.js';
import { storageOptions, tableWriteOptions } from '../write-options.js';
import { type OrderedValue, parseCutoff } from './cutoff.js';

const ACTIONS = ['list', 'describe', 'partitions', 'drop-partition', 'drop'] as const;

export type ListingRequest = { action: 'list' } | { action: 'describe' | 'partitions'; table: string };
export type DropRequest =
  { action: 'drop'; table: string } | { action: 'drop-partition'; table: string; selection: string[] | OrderedValue };

export const maintenanceOptions = defineOptions({
  ...serverOption,
  before: {
    value: 'VALUE',
    parse: parseCutoff,
    help: 'Drop the partitions that have the format of this date or number, and precede it.',
  },
  dryRun: { help: 'Print what would be dropped, and change nothing.' },
  allowMissing: { help: 'Do not fail if a table or partition to drop does not exist.' },
  appid: {
    ...tableWriteOptions.appid,
    help: "The table's project. A table created with an appid rejects any other's drop.",
  },
  tableSchema: tableWriteOptions.tableSchema,
  wait: { ...tableWriteOptions.wait, help: 'The timeout for loads of the table to finish publishing, before a drop.' },
  lease: tableWriteOptions.lease,
  // A drop first rolls back an interrupted append, whose files may be in other partitions.
  webhdfsUrl: { ...storageOptions.webhdfsUrl, minor: true },
  endpoint: { ...storageOptions.endpoint, minor: true },
  region: storageOptions.region,
  addressing: storageOptions.addressing,
});

export function isDropAction(action: string | undefined): action is DropRequest['action'] {
  return action === 'drop' || action === 'drop-partition';
}

export function parseRequest(
  [actionName, ...operands]: readonly string[],
  { before, dryRun, allowMissing }: Values<typeof maintenanceOptions>,
): ListingRequest | DropRequest {
  const action = ACTIONS.find((name) => name === actionName);
  if (!action) {
    const suggestion = formatSuggestion(actionName, ACTIONS);
    throw new UsageError(`expected one of ${ACTIONS.join(', ')}, got ${quoteValue(actionName)}${suggestion}`);
  }
  // `drop T 20270101` and `drop T --before …` must not drop the table.
  const remedy = action === 'drop' ? '; to drop partitions, use drop-partition' : '';
  if (before && action !== 'drop-partition') throw new UsageError(`${action} does not accept --before${remedy}`);
  if ((dryRun || allowMissing) && !isDropAction(action)) {
    throw new UsageError(`${action} does not accept ${dryRun ? '--dry-run' : '--allow-missing'}`);
  }
  const extraOperand = action === 'drop-partition' ? undefined : operands.at(action === 'list' ? 0 : 1);
  if (extraOperand !== undefined) throw new UsageError(`unexpected argument ${quoteValue(extraOperand)}${remedy}`);
  if (action === 'list') return { action };

  if (operands.length === 0) throw new UsageError(`give a table, as in: ae-table ${action} TABLE`);
  const table = parseTableName(operands[0]);
  if (action !== 'drop-partition') return { action, table };
  const partitions = [...new Set(operands.slice(1).map(parsePartition))];
  if (partitions.length > 0 === (before !== undefined)) {
    throw new UsageError(`give partition values or --before VALUE${before ? ', not both' : ''}`);
  }
  return { action, table, selection: before ?? partitions };
}
