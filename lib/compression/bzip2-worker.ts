/** The worker thread of `bzip2-lookahead.ts`. */
import { parentPort, workerData } from 'node:worker_threads';
import { createBlockDecoder } from './bzip2-decoder.js';
import type { BlockRequest, BlockResponse, WorkerData } from './bzip2-lookahead.js';

const shared = workerData as WorkerData;
const output = Buffer.from(shared.output);
const header = Buffer.from('BZh9....');
const input = { view: new DataView(shared.input), length: 0 };
const decoder = createBlockDecoder(input, output);
// The library allocates its tables when it reads a header.
createBlockDecoder(
  { view: new DataView(header.buffer, header.byteOffset), length: header.length },
  output,
).readHeader();

function decodeBlock({ inputBytes, startBit, blockBytes }: BlockRequest): BlockResponse | null {
  const { offsets } = decoder;
  input.length = inputBytes;
  offsets.inputBit = startBit;
  try {
    const crc = decoder.readBlock(blockBytes, 0)!;
    if (offsets.outputByte > output.length) return null;
    return { bitCount: offsets.inputBit - startBit, outputBytes: offsets.outputByte, crc };
  } catch {
    // If a block does start here, the main thread decodes it and reports any error.
    return null;
  }
}

parentPort!.on('message', (request: BlockRequest) => parentPort!.postMessage(decodeBlock(request)));
