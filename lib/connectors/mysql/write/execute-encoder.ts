/** Formats rows as COM_STMT_EXECUTE packets. Each parameter is a string, which the server converts as it would a literal. */
import { type ByteBuffer, copyWords } from '../../../bytes/byte-buffer.js';
import { type Batch, NULL } from '../../../records/batch.js';
import { COM_STMT_EXECUTE, HEADER_BYTES } from '../connection/packet-reader.js';

/** VAR_STRING, and a flag byte that marks it as signed. */
const PARAMETER_TYPE = Buffer.from([0xfd, 0]);
/** The command, the statement's id, the cursor flags and the iteration count. */
const COMMAND_BYTES = 10;
/** A type, a length of up to 4 bytes, and a bit of the null bitmap. */
const MAX_PARAMETER_OVERHEAD_BYTES = 7;

/** An upper bound on the size of a packet with `rowCount` rows of `batch`. */
export function estimatePacketBytes(batch: Batch, rowCount: number): number {
  return HEADER_BYTES + COMMAND_BYTES + 2 + batch.length + MAX_PARAMETER_OVERHEAD_BYTES * rowCount * batch.columnCount;
}

/** Appends one packet, which must be under 16 MiB, for a statement with a parameter for each field of the rows. */
export function encodeExecute(
  statementId: number,
  batch: Batch,
  startRow: number,
  endRow: number,
  output: ByteBuffer,
): void {
  output.reserve(estimatePacketBytes(batch, endRow - startRow));
  const { bytes, view, length: packetStart } = output;
  const { fieldOffsets, view: source } = batch;
  const parameterCount = (endRow - startRow) * batch.columnCount;
  const commandStart = packetStart + HEADER_BYTES;
  const bitmapStart = commandStart + COMMAND_BYTES;
  const typesStart = bitmapStart + ((parameterCount + 7) >> 3) + 1;
  let offset = typesStart + PARAMETER_TYPE.length * parameterCount;

  bytes.fill(0, commandStart, typesStart).fill(PARAMETER_TYPE, typesStart, offset);
  bytes[commandStart] = COM_STMT_EXECUTE;
  view.setUint32(commandStart + 1, statementId, true);
  // One iteration, and the flag that types follow.
  bytes[commandStart + 6] = bytes[typesStart - 1] = 1;

  for (let index = 0, slot = batch.getSlot(startRow, 0); index < parameterCount; index++, slot += 2) {
    const start = fieldOffsets[slot];
    if (start === NULL) {
      bytes[bitmapStart + (index >> 3)] |= 1 << (index & 7);
      continue;
    }
    const end = fieldOffsets[slot + 1];
    if (end - start < 0xfb) bytes[offset++] = end - start;
    else offset = bytes.writeUInt32LE((end - start) * 0x100 + 0xfd, offset);
    offset = copyWords(source, start, end, view, offset);
  }
  view.setUint32(packetStart, offset - commandStart, true);
  output.length = offset;
}
