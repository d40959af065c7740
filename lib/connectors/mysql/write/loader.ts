/** Sends each batch by the fastest path that can load it, and keeps the server busy while the next is prepared. */
import { readAhead } from '../../../pipeline/read-ahead.js';
import type { BadRowReporter } from '../../../pipeline/sink.js';
import type { Batch } from '../../../records/batch.js';
import { PacketReader } from '../connection/packet-reader.js';
import type { Session } from '../connection/session.js';
import { type BulkLoader, ROLLBACK_SQL } from './bulk-loader.js';
import { InfileLoader } from './infile-loader.js';
import { InsertLoader, type LoadTable } from './insert-loader.js';
import { PreparedLoader } from './prepared-loader.js';
import type { Target } from './target.js';

const MAX_BACKOFF_BATCH_COUNT = 64;

export class Loader {
  private readonly session: Session;
  private readonly target: Target;
  private readonly maxPacketBytes: number;
  private readonly insertLoader: InsertLoader;

  private constructor(session: Session, target: Target, maxPacketBytes: number, maxWarningCount: number) {
    this.session = session;
    this.target = target;
    this.maxPacketBytes = maxPacketBytes;
    this.insertLoader = new InsertLoader(session, target, { maxPacketBytes, maxWarningCount });
  }

  static async create(session: Session, target: Target): Promise<Loader> {
    const [[maxPacketBytes, maxWarningCount]] = await session.query('select @@max_allowed_packet, @@max_error_count');
    return new Loader(session, target, Number(maxPacketBytes), Number(maxWarningCount));
  }

  /** The rows that were skipped because their key exists. */
  get skippedCount(): number {
    return this.insertLoader.skippedCount;
  }

  async load(table: LoadTable, batches: AsyncIterable<Batch>, reporter: BadRowReporter): Promise<void> {
    for await (const batch of this.loadBatches(table, batches, reporter)) batch.reset();
  }

  /** Yields the accepted rows of each batch once they are loaded. */
  async *loadBatches(table: LoadTable, batches: AsyncIterable<Batch>, reporter: BadRowReporter): AsyncGenerator<Batch> {
    let bulkLoader: BulkLoader | undefined;
    let batchCount = 0;
    // A failed bulk load is wasted work, so the more of them fail, the more batches skip that path.
    let [backoffCount, nextBulkIndex] = [0, 0];
    const encodedBatches = readAhead(batches, (batch, output) => bulkLoader?.encodeBatch(batch, output));
    for await (const { batch, encoded, requestNext } of encodedBatches) {
      // A small load needs no bulk loader. An INSERT also checks what LOAD DATA may not, such as a missing default.
      if (batchCount++ === 1 && table.isTransactional) bulkLoader = await this.createBulkLoader(table.sql);
      let isLoaded = false;
      if (encoded && batchCount > nextBulkIndex) {
        isLoaded = await this.runBulkLoad(bulkLoader!, encoded, batch.rowCount, requestNext);
        backoffCount = isLoaded ? backoffCount >> 1 : Math.min(2 * backoffCount + 1, MAX_BACKOFF_BATCH_COUNT);
        if (!isLoaded) {
          nextBulkIndex = batchCount + (backoffCount >> 1);
          await this.session.execute(ROLLBACK_SQL);
        }
      }
      if (!isLoaded) {
        await this.insertLoader.loadBatch(table, batch, !reporter.allowsBadRows, requestNext);
        await reporter.reportBadRows(batch);
      }
      yield batch;
    }
  }

  private async createBulkLoader(table: string): Promise<BulkLoader | undefined> {
    const { session, target } = this;
    if (target.columns.length === 0) return undefined;
    const supportsPipelining = await session.supportsPipelining();
    const infileLoader = await InfileLoader.create(session, target, table, supportsPipelining);
    if (infileLoader || !supportsPipelining) return infileLoader;
    return PreparedLoader.create(session, target, table, this.maxPacketBytes);
  }

  /** After an error, responses may be outstanding, so the socket does not return to the driver. */
  private async runBulkLoad(
    loader: BulkLoader,
    request: Buffer,
    rowCount: number,
    onSent: () => void,
  ): Promise<boolean> {
    using packets = new PacketReader(this.session);
    const isLoaded = await loader.loadBatch(packets, request, rowCount, onSent);
    this.session.isStreaming = false;
    return isLoaded;
  }
}
