/** Thousands of byte queues in one temporary file. The blocks that are read are reused, which bounds its size. */
import { ByteBuffer } from '../../../bytes/byte-buffer.js';
import { TempFile } from '../../../duckdb/temp-file.js';

/** Each queue keeps up to this much in memory. */
const BLOCK_BYTES = 8 * 1024;

export class BlockSpool implements Disposable {
  private file: TempFile | undefined;
  private readonly freeOffsets: number[] = [];
  private sizeBytes = 0;

  /** Returns the offset of the block in the file. */
  writeBlock(block: Buffer): number {
    const offset = this.freeOffsets.pop() ?? (this.sizeBytes += BLOCK_BYTES) - BLOCK_BYTES;
    (this.file ??= new TempFile()).writeAt(block, offset);
    return offset;
  }

  /** Appends the block at `offset` to `target`, and frees it. */
  takeBlock(offset: number, target: ByteBuffer): void {
    target.reserve(BLOCK_BYTES);
    this.file!.readInto(target.bytes.subarray(target.length, (target.length += BLOCK_BYTES)), offset);
    this.freeOffsets.push(offset);
  }

  [Symbol.dispose](): void {
    this.file?.[Symbol.dispose]();
  }
}

export class SpooledQueue {
  private readonly blockOffsets: number[] = [];
  /** The bytes after the last complete block. */
  private tail = new ByteBuffer(0);

  constructor(private readonly spool: BlockSpool) {}

  get sizeBytes(): number {
    return BLOCK_BYTES * this.blockOffsets.length + this.tail.length;
  }

  append(bytes: Buffer): void {
    const { tail } = this;
    if (tail.length === 0) tail.reserve(BLOCK_BYTES);
    for (let offset = 0; offset < bytes.length;) {
      const byteCount = bytes.copy(tail.bytes, tail.length, offset, offset + BLOCK_BYTES - tail.length);
      offset += byteCount;
      if ((tail.length += byteCount) < BLOCK_BYTES) continue;
      this.blockOffsets.push(this.spool.writeBlock(tail.getContents()));
      tail.length = 0;
    }
  }

  /** Moves bytes to the end of `target`, until that has `minBytes` or the queue is empty. */
  moveTo(target: ByteBuffer, minBytes: number): void {
    const blockCount = Math.ceil((minBytes - target.length) / BLOCK_BYTES);
    for (const offset of this.blockOffsets.splice(0, blockCount)) this.spool.takeBlock(offset, target);
    if (this.blockOffsets.length > 0) return;
    target.append(this.tail.getContents());
    this.tail = new ByteBuffer(0);
  }
}
