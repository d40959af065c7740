/** Parquet's encodings of small integers: null flags, booleans and dictionary indexes. */
import type { ByteBuffer } from '../../../bytes/byte-buffer.js';
import { encodeVarint } from '../thrift.js';

type SmallIntegers = Uint8Array | Uint16Array;

const GROUP_LENGTH = 8;
/** The longest bit-packed run that the reference implementation writes. Its header takes one byte. */
const MAX_RUN_LENGTH = 63 * GROUP_LENGTH;

/** Appends `bitWidth` bits of each value, padded with zeros to a multiple of 8 values. */
export function appendPackedBits(values: SmallIntegers, bitWidth: number, output: ByteBuffer): void {
  const paddedLength = Math.ceil(values.length / GROUP_LENGTH) * GROUP_LENGTH;
  output.reserve((paddedLength * bitWidth) / 8);
  const { bytes } = output;
  let offset = output.length;
  for (let index = 0, bits = 0, bitCount = 0; index < paddedLength; index++) {
    if (index < values.length) bits |= values[index] << bitCount;
    for (bitCount += bitWidth; bitCount >= 8; bitCount -= 8, bits >>>= 8) bytes[offset++] = bits;
  }
  output.length = offset;
}

/** Appends `values` in the hybrid of run-length encoding and bit packing. */
export function appendHybridRuns(values: SmallIntegers, bitWidth: number, output: ByteBuffer): void {
  for (let start = 0, end; start < values.length; start = end) {
    const value = values[start];
    for (end = start + 1; end < values.length && values[end] === value;) end++;
    if (end - start >= MAX_RUN_LENGTH || end === values.length) {
      output.append(Uint8Array.of(...encodeVarint(2 * (end - start)), value, ...(bitWidth > 8 ? [value >> 8] : [])));
      continue;
    }
    end = Math.min(start + MAX_RUN_LENGTH, values.length);
    output.append(Uint8Array.of(2 * Math.ceil((end - start) / GROUP_LENGTH) + 1));
    appendPackedBits(values.subarray(start, end), bitWidth, output);
  }
}
