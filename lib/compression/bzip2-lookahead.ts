/**
 * Decodes the next block on a worker while this thread decodes the current one. Blocks have no index, so the next is
 * found by its magic number, which may also occur inside a block. The result counts only if the decoder arrives there.
 */
import { once } from 'node:events';
import { markPromiseAsHandled } from 'node:util';
import type { Worker } from 'node:worker_threads';
import type { ByteBuffer } from '../bytes/byte-buffer.js';
import { startWorker } from '../util/worker.js';
import { peekBits } from './bzip2-decoder.js';

const MAGIC_HALVES = [0x314159, 0x265359];
/** A block that needs more of either is left to this thread. */
const INPUT_BYTES = 1024 * 1024;
const OUTPUT_BYTES = 4 * 1024 * 1024;

/** For the second and third byte of a magic number, 1 + its bit offset in the first. */
const SHIFTS = new Uint8Array(2 ** 16);
for (let shift = 0; shift < 8; shift++) SHIFTS[(MAGIC_HALVES[0] >> shift) & 0xffff] = 1 + shift;

export interface WorkerData {
  input: SharedArrayBuffer;
  output: SharedArrayBuffer;
}

export interface BlockRequest {
  inputBytes: number;
  startBit: number;
  blockBytes: number;
}

/** The worker responds with null if it could not decode the block. */
export interface BlockResponse {
  bitCount: number;
  outputBytes: number;
  crc: number;
}

/** The bit offset of the first magic number that starts in or after the byte at `startByte`. */
function findBlock({ view, length }: ByteBuffer, startByte: number): number | undefined {
  for (let offset = startByte; offset + 6 < length; offset++) {
    const shift = SHIFTS[view.getUint16(offset + 1)] - 1;
    if (shift < 0) continue;
    const bit = 8 * offset + shift;
    if (peekBits(view, bit, 24) === MAGIC_HALVES[0] && peekBits(view, bit + 24, 24) === MAGIC_HALVES[1]) return bit;
  }
  return undefined;
}

export class Lookahead {
  private readonly shared: WorkerData = {
    // The decoder reads a word at a time.
    input: new SharedArrayBuffer(INPUT_BYTES + 4),
    output: new SharedArrayBuffer(OUTPUT_BYTES),
  };
  private worker: Worker | undefined;
  /** `position` counts the bits of all the input so far, in all files. */
  private pending: { position: number; blockBytes: number; response: Promise<unknown[]> } | undefined;

  constructor(private readonly input: ByteBuffer) {}

  /**
   * Returns the block at `inputBit`, which is valid until the next call, if the worker has decoded it. Otherwise an idle
   * worker starts on the block after it.
   */
  async takeBlock(
    inputBit: number,
    position: number,
    blockBytes: number,
  ): Promise<(BlockResponse & { content: Buffer }) | undefined> {
    const { pending } = this;
    if (pending) {
      if (pending.position > position) return undefined;
      this.pending = undefined;
      const [block] = (await pending.response) as [BlockResponse | null];
      if (block && pending.position === position && pending.blockBytes === blockBytes) {
        return { ...block, content: Buffer.from(this.shared.output, 0, block.outputBytes) };
      }
    }
    const firstBit = findBlock(this.input, inputBit >> 3);
    const secondBit = firstBit === undefined ? undefined : findBlock(this.input, (firstBit >> 3) + 1);
    if (secondBit === undefined) return undefined;
    const response = this.requestBlock(secondBit, blockBytes);
    markPromiseAsHandled(response);
    this.pending = { position: position + secondBit - inputBit, blockBytes, response };
    return undefined;
  }

  private requestBlock(bit: number, blockBytes: number): Promise<unknown[]> {
    const start = bit >> 3;
    const end = Math.min(this.input.length, start + INPUT_BYTES);
    const inputBytes = this.input.bytes.copy(new Uint8Array(this.shared.input), 0, start, end);
    if (!this.worker) {
      this.worker = startWorker(new URL('bzip2-worker.js', import.meta.url), this.shared);
      // A listener for its messages keeps the process running while one is awaited.
      this.worker.unref();
    }
    this.worker.postMessage({ inputBytes, startBit: bit & 7, blockBytes } satisfies BlockRequest);
    return once(this.worker, 'message');
  }
}
