/** Loads batches through LOAD DATA LOCAL, the form that costs the server least. */
import type { ByteBuffer } from '../../../bytes/byte-buffer.js';
import { TabSeparatedCodec } from '../../../bytes/tab-separated.js';
import type { Batch } from '../../../records/batch.js';
import { CommandError } from '../../../util/errors.js';
import { logStatement } from '../../../util/log.js';
import { formatHeader, formatQueryPacket, type PacketReader } from '../connection/packet-reader.js';
import type { Session } from '../connection/session.js';
import { quoteIdentifier } from '../dialect.js';
import { type BulkLoader, isRecoverableError, SAVEPOINT_PACKET } from './bulk-loader.js';
import type { Target } from './target.js';

/** Each chunk is one packet, of which the server reads none until all of it has arrived. */
const CHUNK_BYTES = 32 * 1024;
const FILE_REQUEST_MARKER = 0xfb;

export const infileCodec = new TabSeparatedCodec({ n: '\n', t: '\t', '\\': '\\' });

export class InfileLoader implements BulkLoader {
  private readonly session: Session;
  private readonly sql: string;
  private readonly queryPacket: Buffer;
  private readonly supportsPipelining: boolean;

  private constructor(session: Session, sql: string, supportsPipelining: boolean) {
    this.session = session;
    this.sql = sql;
    this.queryPacket = formatQueryPacket(sql);
    this.supportsPipelining = supportsPipelining;
  }

  /** Returns undefined if the server, the mode or the table does not allow LOAD DATA. `table` is SQL. */
  static async create(
    session: Session,
    target: Target,
    table: string,
    supportsPipelining: boolean,
  ): Promise<InfileLoader | undefined> {
    // LOAD DATA reserves ids in growing ranges, and the rest of the last range of each batch would be lost.
    if (!target.rejectsDuplicates || target.generatesIds) return undefined;
    const [[isEnabled]] = await session.query('select @@local_infile');
    if (isEnabled !== '1') return undefined;
    const assignments: string[] = [];
    const fields = target.columns.map(({ name, convertText }, index) => {
      if (!convertText) return quoteIdentifier(name);
      const variable = `@datax_pipes_${index}`;
      assignments.push(`${quoteIdentifier(name)} = ${convertText(variable)}`);
      return variable;
    });
    const suffix = assignments.length > 0 ? ` set ${assignments.join(', ')}` : '';
    const sql = `load data local infile 'batch' into table ${table} character set utf8mb4 (${fields.join(', ')})${suffix}`;
    return new InfileLoader(session, sql, supportsPipelining);
  }

  encodeBatch(batch: Batch, output: ByteBuffer): Buffer {
    infileCodec.encodeRows(batch, 0, batch.rowCount, output);
    return output.getContents();
  }

  async loadBatch(packets: PacketReader, request: Buffer, rowCount: number, onSent: () => void): Promise<boolean> {
    const { session, queryPacket, supportsPipelining } = this;
    logStatement('MySQL', this.sql);
    session.socket.write(supportsPipelining ? Buffer.concat([SAVEPOINT_PACKET, queryPacket]) : SAVEPOINT_PACKET);
    await packets.readResultHeader();
    if (!supportsPipelining) session.socket.write(queryPacket);
    try {
      if ((await packets.readPayload())[0] !== FILE_REQUEST_MARKER) {
        throw new CommandError(`${session.label} sent an unexpected response to LOAD DATA; turn local_infile off`);
      }
      this.sendRows(request);
      onSent();
      // LOCAL turns errors into warnings.
      const { affectedRowCount, warningCount } = await packets.readResultHeader();
      return warningCount === 0 && affectedRowCount === rowCount;
    } catch (error) {
      if (!isRecoverableError(error)) throw error;
      return false;
    }
  }

  /** Sends `rows`, whatever file the server has named. */
  private sendRows(rows: Buffer): void {
    const { socket } = this.session;
    // The query and the server's request have the ids 0 and 1.
    let sequenceId = 2;
    socket.cork();
    for (let offset = 0; offset < rows.length; offset += CHUNK_BYTES) {
      const chunk = rows.subarray(offset, offset + CHUNK_BYTES);
      socket.write(formatHeader(chunk.length, sequenceId++));
      socket.write(chunk);
    }
    socket.write(formatHeader(0, sequenceId));
    socket.uncork();
  }
}
