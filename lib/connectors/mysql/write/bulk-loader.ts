import type { ByteBuffer } from '../../../bytes/byte-buffer.js';
import type { Batch } from '../../../records/batch.js';
import { ServerError } from '../connection/errors.js';
import { formatQueryPacket, type PacketReader } from '../connection/packet-reader.js';
import { isRowError } from './row-errors.js';

/** A fast path for batches without a bad row. It takes the server less time than the SQL text of an INSERT. */
export interface BulkLoader {
  /** Appends the request to `output`. Returns undefined for a batch that this path cannot send. */
  encodeBatch(batch: Batch, output: ByteBuffer): Buffer | undefined;
  /** Sets the savepoint and sends the rows. Returns whether the server stored every row without a warning. */
  loadBatch(packets: PacketReader, request: Buffer, rowCount: number, onSent: () => void): Promise<boolean>;
}

export const SAVEPOINT_SQL = 'savepoint datax_pipes';
export const SAVEPOINT_PACKET = formatQueryPacket(SAVEPOINT_SQL);
export const ROLLBACK_SQL = `rollback to ${SAVEPOINT_SQL}`;

/** LOAD DATA is not allowed, or a statement cannot be prepared again or has a parameter of the wrong type. */
const UNAVAILABLE_ERRORS = new Set([1148, 1235, 3948, 4166, 1210, 1243, 1267, 1295, 1615]);

/** Whether the batch should be rolled back and sent as SQL text. */
export function isRecoverableError(error: unknown): boolean {
  return isRowError(error) || (error instanceof ServerError && UNAVAILABLE_ERRORS.has(error.errorNumber));
}
