/** The record that a load stores before a change that a successor must finish or roll back, and that change's progress. */
import { CommandError } from '../../../util/errors.js';
import { filterPartitions, getPartitionSet } from '../staged-load.js';
import { parseStagingName } from '../staging/kind.js';
import { normalizeType, type SqlColumn, toTargetColumn } from '../types.js';
import type { StagedLoad, Warehouse } from '../warehouse.js';
import { buildPublishingName, containsScope, getScopeKey, type LoadRun } from './runs.js';

const MARKER_VERSION = 2;

export interface Marker extends StagedLoad {
  /** An overwrite in one transaction, an overwrite by DELETE and then INSERT, or an append by several moves. */
  method: 'transaction' | 'delete' | 'append';
  /** The state in which an overwrite found the table and each partition. Version 1 does not record it. */
  origin?: { creationId: string; fileDigests: ReadonlyMap<string, string> };
}

interface StoredLoad {
  table: string;
  staging: string;
  columns: SqlColumn[];
}

/** The JSON in a marker table. */
interface StoredMarker extends StoredLoad {
  version: number;
  method: Marker['method'];
  creationId?: string;
  partitions: [value: string, rowCount: number, fileDigest?: string][];
}

/** The JSON of version 1, which release 0.1.0 writes. */
interface StoredMarkerV1 extends StoredLoad {
  partition: string;
  rows: number;
}

export type OverwriteState =
  /** The old rows are intact. */
  | 'unchanged'
  /** The old rows were deleted, and the new ones are not inserted. */
  | 'emptied'
  | 'published'
  /** The partition is in no state that this overwrite is known to produce. */
  | 'modified'
  /** The table was dropped, and may have been created again. */
  | 'dropped';

export function writeMarker(warehouse: Warehouse, markerName: string, marker: Marker): Promise<void> {
  const { table, staging, columns, rowCounts, method, origin } = marker;
  const stored: StoredMarker = {
    version: MARKER_VERSION,
    table,
    staging,
    columns,
    method,
    creationId: origin?.creationId,
    partitions: Array.from(rowCounts, ([value, rowCount]) => [value, rowCount, origin?.fileDigests.get(value)]),
  };
  return warehouse.createMarkerTable(markerName, JSON.stringify(stored));
}

/** Validates the marker, because its fields are used in SQL and other users can write to its schema. */
export async function readMarker(warehouse: Warehouse, run: LoadRun): Promise<Marker> {
  const [markerName] = run.markerNames;
  const parsed = JSON.parse(await warehouse.readMarkerTable(markerName)) as StoredMarker | StoredMarkerV1;
  const stored: StoredMarker =
    'version' in parsed
      ? parsed
      : { ...parsed, version: 1, method: 'delete', partitions: [[parsed.partition, parsed.rows]] };
  const { version, table, staging, columns, method, creationId, partitions } = stored;
  if (version > MARKER_VERSION) {
    throw new CommandError(`the marker ${markerName} has version ${version}; finish it with a later release`);
  }
  const kind = parseStagingName(staging)?.kind;
  // The types of a query's result are not part of any SQL.
  const hasKnownTypes =
    kind === 'query' ||
    columns.every((column) => toTargetColumn(column, 0) && normalizeType(column.type) === column.type);
  const belongsToRun =
    /^\w+$/.test(staging) &&
    staging.startsWith(run.name) &&
    partitions.every(([partition]) => containsScope(run.scopeKey, getScopeKey({ table, partition })));
  if (!kind || !hasKnownTypes || !belongsToRun) {
    throw new CommandError(`the marker ${markerName} does not match its staging table`);
  }
  const rowCounts = new Map(partitions.map(([value, rowCount]) => [value, rowCount]));
  const fileDigests = new Map(partitions.map(([value, , fileDigest]) => [value, fileDigest ?? '']));
  const origin = creationId === undefined ? undefined : { creationId, fileDigests };
  return { table, staging, kind, columns, rowCounts, method, origin };
}

/** The state of each partition of the overwrite that the run `runName` recorded in `marker`. */
export async function getOverwriteStates(
  warehouse: Warehouse,
  runName: string,
  marker: Marker,
): Promise<Map<string, OverwriteState>> {
  const { origin, table, rowCounts } = marker;
  const publisher = warehouse.sqlPublisher!;
  const mapPartitions = (getState: (partition: string) => OverwriteState): Map<string, OverwriteState> =>
    new Map(rowCounts.keys().map((partition) => [partition, getState(partition)]));
  if (!(await warehouse.describeTable(table))) return mapPartitions(() => 'dropped');
  const creationId = await publisher.getCreationId(table);
  const isSameTable = origin
    ? creationId === origin.creationId
    : creationId <= (await publisher.getCreationId(buildPublishingName(runName)));
  if (!isSameTable) return mapPartitions(() => 'dropped');

  const states = await publisher.getPartitionStates(getPartitionSet(marker));
  const isUnchanged = (partition: string): boolean =>
    states.get(partition)!.fileDigest === origin?.fileDigests.get(partition);
  const candidates = filterPartitions(
    marker,
    (partition) => !isUnchanged(partition) && states.get(partition)!.rowCount === rowCounts.get(partition),
  );
  const published = new Set(candidates.rowCounts.size > 0 ? await publisher.findPublished(candidates) : []);
  const mayHaveDeleted = origin ? marker.method === 'delete' : creationId !== '';
  return mapPartitions((partition) => {
    if (isUnchanged(partition)) return 'unchanged';
    if (published.has(partition)) return 'published';
    return states.get(partition)!.rowCount === 0 && mayHaveDeleted ? 'emptied' : 'modified';
  });
}
