/**
 * The staging directories of the embedded warehouse. One contains `data.parquet`, or with a partition field it is laid
 * out like a table. Its files are final: publishing moves them.
 */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Batch, formatLocation } from '../../../records/batch.js';
import { createValidator, type TargetColumn } from '../../../records/convert/transforms.js';
import type { Storage } from '../../../storage/storage.js';
import { CommandError } from '../../../util/errors.js';
import { getOnlyPartition, hasPartitionField } from '../staged-load.js';
import { rejectUnstorable } from '../staged-text.js';
import { writePartitionFiles } from '../staging/parquet-files.js';
import { type SqlColumn, toTargetColumn } from '../types.js';
import type { StagedLoad, WarehouseSettings } from '../warehouse.js';
import { BASE_FILE, type DataFile, getPartitionDirectory, listDataFiles, listPartitionValues } from './file-layout.js';
import type { LocalQueryReader } from './query-reader.js';
import { buildReleasedStagingSelect } from './released-staging.js';

/** DuckDB's timestamps have microseconds. */
export const TIME_DIGITS = 6;

function getTargets(columns: readonly SqlColumn[]): TargetColumn[] {
  return columns.map((column) => {
    const target = toTargetColumn(column, TIME_DIGITS);
    if (!target) throw new CommandError(`column ${column.name} has the unknown type ${column.type}`);
    return target;
  });
}

export class LocalStaging {
  constructor(
    private readonly storage: Storage,
    private readonly schemaDirectory: string,
    private readonly queryReader: LocalQueryReader,
    private readonly settings: WarehouseSettings,
  ) {}

  /** Returns the number of rows. */
  async writeBatches(staging: string, columns: readonly SqlColumn[], batches: AsyncIterable<Batch>): Promise<number> {
    const directory = join(this.schemaDirectory, staging);
    await this.storage.createDirectory(directory);
    const fileColumns = hasPartitionField({ columns }) ? columns.slice(0, -1) : columns;
    const files = await writePartitionFiles(getTargets(fileColumns), batches, {
      signal: this.settings.signal,
      hasPartitionField: hasPartitionField({ columns }),
      createFile: (partition) =>
        this.storage.create(
          join(partition === undefined ? directory : getPartitionDirectory(directory, partition), BASE_FILE),
        ),
    });
    return files.reduce((sum, { rowCount }) => sum + rowCount, 0);
  }

  /** DuckDB's own Parquet writer would exceed its memory limit on wide rows, and on many partitions. */
  async writeQuery(staging: string, columns: readonly SqlColumn[], select: string): Promise<number> {
    const { batches, columns: resultColumns } = await this.queryReader.runQuery(select, columns.length);
    const namedColumns = resultColumns.map((column, index) => ({ ...column, name: columns[index].name }));
    const normalizeValues = createValidator(namedColumns, { zone: this.settings.zone });
    const targets = getTargets(columns);
    async function* normalizeBatches(): AsyncGenerator<Batch> {
      for await (const batch of batches) {
        normalizeValues(batch);
        rejectUnstorable(batch, targets);
        for (const [row, { column, reason }] of batch.rowErrors) {
          throw new CommandError(`${formatLocation(batch.locateRow(row), column)} of the query: ${reason}`);
        }
        yield batch;
      }
    }
    return this.writeBatches(staging, columns, normalizeBatches());
  }

  /** The files of all staged partitions. Staging of release 0.1.0 is converted first. */
  async listFiles(load: StagedLoad): Promise<DataFile[]> {
    const directory = join(this.schemaDirectory, load.staging);
    if (hasPartitionField(load)) {
      return listPartitionValues(directory).flatMap((partition) => listDataFiles(directory, partition));
    }
    const path = join(directory, BASE_FILE);
    const releasedSelect = existsSync(path) ? undefined : buildReleasedStagingSelect(directory, load, TIME_DIGITS);
    if (releasedSelect) await this.writeQuery(load.staging, load.columns, releasedSelect);
    return [{ partition: getOnlyPartition(load), path }];
  }
}
