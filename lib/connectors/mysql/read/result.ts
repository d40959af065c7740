/** Executes a prepared statement and reads its rows. */
import { isUtf8 } from 'node:buffer';
import { Batch, createRowLocator, NULL } from '../../../records/batch.js';
import type { ResultColumns } from '../../../sql/common-columns.js';
import { CommandError } from '../../../util/errors.js';
import { BATCH_BYTES } from '../../../util/limits.js';
import { COM_STMT_EXECUTE, formatPacket, PacketReader } from '../connection/packet-reader.js';
import type { Session } from '../connection/session.js';
import { ENCODING, type FieldDefinition, getEncoding } from './fields.js';
import { RowDecoder } from './row-decoder.js';

const ROW_MARKER = 0x00;
const EOF_MARKER = 0xfe;
const EOF_BYTES = 5;
/** The length of the fixed fields that end a column definition. */
const FIELD_BYTES = 12;

export interface ResultSummary {
  warningCount: number;
  zeroDateCount: number;
}

export async function* readResult(
  session: Session,
  statementId: number,
  { columns, source }: ResultColumns,
): AsyncGenerator<Batch, ResultSummary> {
  using packets = new PacketReader(session);
  // No cursor, and one iteration.
  const command = Buffer.from([COM_STMT_EXECUTE, 0, 0, 0, 0, 0, 1, 0, 0, 0]);
  command.writeUInt32LE(statementId, 1);
  session.socket.write(formatPacket(command));

  const fields = await readFields(packets);
  const isBytes = (field: FieldDefinition): boolean => getEncoding(field) === ENCODING.bytes;
  if (
    fields.length !== columns.length ||
    fields.some((field, index) => isBytes(field) !== (columns[index].type === 'bytes'))
  ) {
    throw new CommandError(`the columns of ${source} changed after they were described; run the read again`);
  }
  const names = columns.map(({ name }) => name);
  const decoder = new RowDecoder(names, fields);
  const batch = new Batch(columns.length);
  for (let rowCount = 0, state; state !== 'ended'; rowCount += batch.rowCount) {
    if (state === 'incomplete') await packets.receive();
    batch.reset();
    batch.locator = createRowLocator(rowCount, source);
    state = fillBatch(packets, decoder, batch);
    if (!isUtf8(batch.getContents())) rejectInvalidText(batch, names);
    // The consumer may drop rows from the batch.
    const decodedCount = batch.rowCount;
    if (decodedCount > 0) yield batch;
    batch.rowCount = decodedCount;
  }
  const trailer = packets.getPayload();
  if (trailer[0] !== EOF_MARKER || trailer.length < EOF_BYTES) {
    throw new CommandError(`the server ended ${source} with an unexpected packet`);
  }
  session.isStreaming = false;
  return { warningCount: trailer.readUInt16LE(1), zeroDateCount: decoder.zeroDateCount };
}

function fillBatch(packets: PacketReader, decoder: RowDecoder, batch: Batch): 'full' | 'incomplete' | 'ended' {
  const { input } = packets;
  // A null takes one bit in a packet, and far more in the output.
  const maxRowCount = Math.ceil(BATCH_BYTES / 8 / batch.columnCount);
  while (batch.length < BATCH_BYTES && batch.rowCount < maxRowCount) {
    if (!packets.findPacket()) return 'incomplete';
    if (input.bytes[packets.start] !== ROW_MARKER) return 'ended';
    decoder.decodeRow(input, packets.start, packets.end, batch);
  }
  return 'full';
}

/** The types at execution decide the encoding, and may be wider than those of the prepared statement. */
async function readFields(packets: PacketReader): Promise<FieldDefinition[]> {
  const fields: FieldDefinition[] = [];
  // The first packet is the column count, or zero for a statement without a result.
  if ((await packets.readPayload())[0] === 0) return fields;
  for (let payload; (payload = await packets.readPayload())[0] !== EOF_MARKER;) {
    if (payload.length < FIELD_BYTES) throw new CommandError('the server sent a truncated column definition');
    const tail = payload.subarray(-FIELD_BYTES);
    fields.push({
      characterSet: tail.readUInt16LE(0),
      columnLength: tail.readUInt32LE(2),
      columnType: tail[6],
      flags: tail.readUInt16LE(7),
      decimals: tail[9],
    });
  }
  return fields;
}

function rejectInvalidText(batch: Batch, names: readonly string[]): void {
  const { bytes, fieldOffsets } = batch;
  for (let row = 0; row < batch.rowCount; row++) {
    for (const [index, column] of names.entries()) {
      const slot = batch.getSlot(row, index);
      if (fieldOffsets[slot] === NULL || isUtf8(bytes.subarray(fieldOffsets[slot], fieldOffsets[slot + 1]))) continue;
      batch.reject(row, { column, reason: 'the text is not valid UTF-8; select cast(… as binary) instead' });
    }
  }
}
