/**
 * Frees the buffers of an upload as soon as they are unused. lib-storage keeps the chunks that it is given, and
 * concatenates them into a new buffer for each part; left to the garbage collector, both cost time and memory.
 */
import { releaseChunk } from '../../bytes/read-chunks.js';

export const PART_BYTES = 8 * 1024 * 1024;
/** Less than a part, so that no part is a view of a chunk that is freed. */
const MAX_SLICE_BYTES = 1024 * 1024;

export class UploadBuffers {
  private readonly chunks: { chunk: Buffer; endOffset: number }[] = [];
  private totalBytes = 0;
  /** The memory of each part, with the number of its requests in progress. */
  private readonly requestCounts = new Map<ArrayBufferLike, number>();
  /** The memory of the latest part also contains the start of the next one. */
  private latest: { partNumber: number; memory?: ArrayBufferLike } = { partNumber: 0 };

  /** Copies that lib-storage may keep, since the caller reuses `source`. Each is made only when it is requested. */
  *copySlices(source: Uint8Array): Generator<Buffer> {
    for (let offset = 0; offset < source.length; offset += MAX_SLICE_BYTES) {
      const chunk = Buffer.from(source.subarray(offset, offset + MAX_SLICE_BYTES));
      this.chunks.push({ chunk, endOffset: (this.totalBytes += chunk.length) });
      yield chunk;
    }
  }

  /** Frees the chunks that were copied into `part`. Returns the function to call when it has been uploaded. */
  startPart(partNumber: number, part: Uint8Array): () => void {
    // The last part is shorter, and may share its memory with the previous one, a chunk, or Node's buffer pool.
    if (part.length < PART_BYTES) return () => undefined;
    const { buffer: memory } = part;
    while (this.chunks[0]?.endOffset <= partNumber * PART_BYTES) releaseChunk(this.chunks.shift()!.chunk);
    this.requestCounts.set(memory, (this.requestCounts.get(memory) ?? 0) + 1);
    if (partNumber > this.latest.partNumber) this.latest = { partNumber, memory };
    this.releaseUnusedParts();
    return () => {
      this.requestCounts.set(memory, this.requestCounts.get(memory)! - 1);
      this.releaseUnusedParts();
    };
  }

  private releaseUnusedParts(): void {
    for (const [memory, requestCount] of this.requestCounts) {
      if (requestCount > 0 || memory === this.latest.memory) continue;
      this.requestCounts.delete(memory);
      releaseChunk(new Uint8Array(memory));
    }
  }
}
