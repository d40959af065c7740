import type { Values } from '../../../options/table.js';
import type { StageContext } from '../../../pipeline/context.js';
import type { ServerAddress } from '../address.js';
import type { ServerValues } from '../options.js';
import { formatWarehouseLabel, openWarehouse } from '../write.js';
import type { MaintenanceTarget } from './listings.js';
import type { maintenanceOptions } from './options.js';

export async function openMaintenanceTarget(
  address: ServerAddress,
  values: Values<typeof maintenanceOptions> & ServerValues,
  context: StageContext,
): Promise<MaintenanceTarget> {
  const warehouse = await openWarehouse(address, values, context);
  return { warehouse, catalog: warehouse.tableCatalog, warehouseLabel: formatWarehouseLabel(address, values) };
}
