/** Builds the warehouse and the load settings from the options of `ae-table-write`. */
import { resolve } from 'node:path';
import type { StageContext } from '../../pipeline/context.js';
import type { ProgressListener } from '../../pipeline/progress.js';
import type { ConversionOptions } from '../../records/convert/transforms.js';
import { quoteShellWord } from '../../util/shell-quote.js';
import { formatServerAddress, type ServerAddress } from './address.js';
import { connectToCluster, getWarehouseSettings } from './connect.js';
import type { LoadOptions } from './load/options.js';
import type { TableCatalog } from './maintenance/table-catalog.js';
import type { ServerValues } from './options.js';
import { quoteIdentifier } from './sql.js';
import type { StagingRoot } from './staging/files.js';
import { openStorage, type StorageSettings } from './staging/open-storage.js';
import { StorageAccess } from './trino/file-route/storage-access.js';
import type { Warehouse } from './warehouse.js';
import type { TableWriteValues } from './write-options.js';

const MIB = 2 ** 20;

/** `ae-table` stages no rows, so it lacks the options for that. */
type WarehouseValues = ServerValues &
  StorageSettings &
  Pick<TableWriteValues, 'tableSchema' | 'wait'> &
  Partial<TableWriteValues>;

export async function openWarehouse(
  address: ServerAddress,
  values: WarehouseValues,
  context: StageContext,
): Promise<Warehouse & { tableCatalog: TableCatalog }> {
  if ('directory' in address) {
    const { LocalWarehouse } = await import('./local/warehouse.js');
    return new LocalWarehouse(address.directory, values.tableSchema, getWarehouseSettings(values, context));
  }
  const client = await connectToCluster(address, values, context);
  const stagingRoot = values.stage === undefined ? undefined : await openStagingRoot(values.stage, values, context);
  const { ClusterWarehouse } = await import('./trino/warehouse.js');
  return new ClusterWarehouse(client, values.tableSchema, {
    route: values.route,
    stagingRoot,
    storageAccess: new StorageAccess(values.route === 'files', values, context),
    heapBytes: values.coordinatorHeap && values.coordinatorHeap * MIB,
    waitSeconds: values.wait,
    warn: context.warn,
  });
}

export function formatWarehouseLabel(address: ServerAddress, { catalog, tableSchema }: WarehouseValues): string {
  return `${catalog}.${tableSchema} on ${formatServerAddress(address)}`;
}

export function getLoadOptions(
  address: ServerAddress,
  values: TableWriteValues,
  context: StageContext & { progress: ProgressListener },
  conversionOptions: ConversionOptions,
): LoadOptions {
  const { table, partition, partitionBy, mode, comment, appid, byPosition, addColumns, widenColumns } = values;
  const server = formatServerAddress(address);
  return {
    table,
    partition,
    partitionBy,
    mode,
    keys: [...new Set(values.key.flat())],
    comment,
    appid,
    byPosition,
    addColumns,
    widenColumns,
    conversionOptions,
    declaredColumns: values.columns,
    zone: context.clock.zone,
    leaseSeconds: values.lease,
    waitSeconds: values.wait,
    warehouseLabel: formatWarehouseLabel(address, values),
    qualifiedSchema: quoteIdentifier(values.catalog, values.tableSchema),
    finishCommand: formatFinishCommand(context.name, server, values),
    signal: context.signal,
    warn: context.warn,
    onWait: () => context.progress.waitFor('another load of the partition'),
  };
}

async function openStagingRoot(location: string, values: WarehouseValues, context: StageContext): Promise<StagingRoot> {
  const path = location.includes('://') ? location : resolve(location);
  return { storage: await openStorage(path, values, context), directory: path.replace(/\/?$/, '/') };
}

function formatFinishCommand(commandName: string, server: string, values: TableWriteValues): string {
  const { user, caFile, allowCleartext, session } = values;
  const { table, catalog, tableSchema, route, stage, endpoint, region, addressing, webhdfsUrl } = values;
  const options = {
    server,
    user,
    'ca-file': caFile,
    catalog,
    'table-schema': tableSchema,
    table,
    route: route === 'files' ? route : undefined,
    stage,
    // A region alone may be from the environment, and says nothing about this load.
    ...((stage || endpoint) && { endpoint, region, addressing }),
    'webhdfs-url': webhdfsUrl?.join(),
  };
  const args = Object.entries(options).flatMap(([name, value]) => (value === undefined ? [] : [`--${name}`, value]));
  if (allowCleartext) args.push('--allow-cleartext');
  for (const property of session) args.push('--session', property.join('='));
  return [commandName, '--finish', ...args].map(quoteShellWord).join(' ');
}
