/** Opens the warehouse that the options name. Each implementation is loaded on demand. */
import type { StageContext } from '../../pipeline/context.js';
import { UsageError } from '../../util/errors.js';
import { readTextFile } from '../../util/text-file.js';
import { ADDRESS_FORMS, type ClusterAddress, type ServerAddress } from './address.js';
import { buildAuthorization, resolveClusterUrl } from './authentication.js';
import type { ServerValues } from './options.js';
import type { ClusterClient } from './trino/client.js';
import type { QueryReader, WarehouseSettings } from './warehouse.js';

/** There is no default: a cron job that has lost its environment must not load somewhere else and succeed. */
export function requireServerAddress({ server }: ServerValues): ServerAddress {
  if (!server) throw new UsageError(`give --server or set AE_SERVER to ${ADDRESS_FORMS}`);
  return server;
}

export function getWarehouseSettings({ catalog, schema }: ServerValues, context: StageContext): WarehouseSettings {
  return { catalog, schema, zone: context.clock.zone, signal: context.signal };
}

export async function connectToCluster(
  address: ClusterAddress,
  options: ServerValues,
  context: StageContext,
): Promise<ClusterClient> {
  const { user, caFile, allowCleartext } = options;
  const authorization = buildAuthorization(user, context.env);
  const url = resolveClusterUrl(address, { authorization, caFile, allowCleartext });
  const { ClusterClient } = await import('./trino/client.js');
  return new ClusterClient({
    ...getWarehouseSettings(options, context),
    url,
    user,
    authorization,
    ca: caFile && readTextFile(caFile),
    properties: Object.fromEntries(options.session),
    timeoutSeconds: options.timeout,
  });
}

export async function openQueryReader(
  address: ServerAddress,
  options: ServerValues,
  context: StageContext,
): Promise<QueryReader> {
  if ('url' in address) return connectToCluster(address, options, context);
  const { LocalQueryReader } = await import('./local/query-reader.js');
  return new LocalQueryReader(address.directory, getWarehouseSettings(options, context));
}
