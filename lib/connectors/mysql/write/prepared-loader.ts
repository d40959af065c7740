/**
 * Loads batches through prepared multi-row INSERTs, which the server parses only once. Small statements stay in its
 * CPU cache, so each batch is several of them, pipelined in one round trip.
 */
import type { ByteBuffer } from '../../../bytes/byte-buffer.js';
import type { Batch } from '../../../records/batch.js';
import { logVerbose } from '../../../util/log.js';
import { ServerError } from '../connection/errors.js';
import { MAX_PAYLOAD_BYTES, type PacketReader } from '../connection/packet-reader.js';
import type { Session } from '../connection/session.js';
import { type BulkLoader, isRecoverableError, SAVEPOINT_PACKET } from './bulk-loader.js';
import { encodeExecute, estimatePacketBytes } from './execute-encoder.js';
import type { Target } from './target.js';

const MAX_PARAMETER_COUNT = 2048;

interface InsertStatement {
  id: number;
  rowCount: number;
}

export class PreparedLoader implements BulkLoader {
  private readonly session: Session;
  private readonly target: Target;
  /** One for each power of two, in descending order, so that they add up to any row count. */
  private readonly statements: readonly InsertStatement[];
  private readonly maxPacketBytes: number;

  private constructor(
    session: Session,
    target: Target,
    statements: readonly InsertStatement[],
    maxPacketBytes: number,
  ) {
    this.session = session;
    this.target = target;
    this.statements = statements;
    // A statement-based binary log contains the values with escapes, which a replica must be able to read.
    this.maxPacketBytes = Math.min(maxPacketBytes / 2, MAX_PAYLOAD_BYTES);
  }

  /** Returns undefined if the server cannot prepare the statements. `table` is SQL. */
  static async create(
    session: Session,
    target: Target,
    table: string,
    maxPacketBytes: number,
  ): Promise<PreparedLoader | undefined> {
    const tuple = `(${target.columns.map(({ convertText }) => convertText?.('?') ?? '?').join()})`;
    const statements: InsertStatement[] = [];
    try {
      for (let rowCount = 1; rowCount === 1 || rowCount * target.columns.length <= MAX_PARAMETER_COUNT; rowCount *= 2) {
        const { id } = await session.prepare(target.buildInsert(table, Array(rowCount).fill(tuple).join()));
        statements.unshift({ id, rowCount });
      }
    } catch (error) {
      if (!(error instanceof ServerError)) throw error;
      logVerbose(`MySQL: cannot prepare the INSERT: ${error.message}`);
      return undefined;
    }
    return new PreparedLoader(session, target, statements, maxPacketBytes);
  }

  encodeBatch(batch: Batch, output: ByteBuffer): Buffer | undefined {
    if (estimatePacketBytes(batch, this.statements[0].rowCount) >= this.maxPacketBytes) return undefined;
    output.append(SAVEPOINT_PACKET);
    let startRow = 0;
    for (const { id, rowCount } of this.selectStatements(batch.rowCount)) {
      encodeExecute(id, batch, startRow, (startRow += rowCount), output);
    }
    return output.getContents();
  }

  private *selectStatements(rowCount: number): Generator<InsertStatement> {
    let remainingCount = rowCount;
    for (const statement of this.statements) {
      for (; remainingCount >= statement.rowCount; remainingCount -= statement.rowCount) yield statement;
    }
  }

  async loadBatch(packets: PacketReader, request: Buffer, rowCount: number, onSent: () => void): Promise<boolean> {
    const { session, target } = this;
    logVerbose(`MySQL: executing the prepared INSERTs for ${rowCount} rows`);
    session.socket.write(request);
    onSent();
    await packets.readResultHeader();
    let isLoaded = true;
    for (const statement of this.selectStatements(rowCount)) {
      try {
        const { affectedRowCount, warningCount } = await packets.readResultHeader();
        // Some servers skip a duplicate without a warning.
        isLoaded &&= warningCount === 0 && (!target.skipsDuplicates || affectedRowCount === statement.rowCount);
      } catch (error) {
        if (!isRecoverableError(error)) throw error;
        isLoaded = false;
      }
    }
    return isLoaded;
  }
}
