import type { ByteBuffer } from '../../../bytes/byte-buffer.js';
import { releaseChunk } from '../../../bytes/read-chunks.js';
import { BATCH_BYTES } from '../../../util/limits.js';

/** Yields the bytes of `parts` in `output`, and frees each part. Small parts are joined, since each chunk costs a write. */
export function* drainParts(parts: readonly Buffer[], output: ByteBuffer): Generator<Buffer> {
  for (const [index, part] of parts.entries()) {
    output.append(part);
    releaseChunk(part);
    if (output.length < BATCH_BYTES && index < parts.length - 1) continue;
    yield output.getContents();
    output.length = 0;
  }
}
