/** Divides the first pass between this thread, which also reads the input, and a worker. */
import { once } from 'node:events';
import { markPromiseAsHandled } from 'node:util';
import type { DecompressedFile } from '../../compression/decompress.js';
import { CommandError, getErrorMessage } from '../../util/errors.js';
import { BATCH_BYTES } from '../../util/limits.js';
import { startWorker } from '../../util/worker.js';
import { type CollectedTypes, type InferenceSettings, TypeCollector } from './type-collector.js';

/** Lines reach the worker through a ring of slots. This thread scans those that find no free slot, or fit none. */
const SLOT_COUNT = 4;
const SLOT_BYTES = 4 * BATCH_BYTES;

export interface WorkerData {
  settings: InferenceSettings;
  ring: SharedArrayBuffer;
  /** Its one element is the number of parts that the worker has scanned. */
  scannedCount: Int32Array;
}

/** A range of the ring. After the last part, `null` requests the result. */
export interface Part {
  offset: number;
  length: number;
  partIndex: number;
}

/** The line number in an error may be wrong. */
export async function collectTypesInParallel(
  files: AsyncIterable<DecompressedFile>,
  { encoding, isDocument, isFlattened }: InferenceSettings,
): Promise<CollectedTypes> {
  const settings = { encoding, isDocument, isFlattened };
  const ring = new SharedArrayBuffer(SLOT_COUNT * SLOT_BYTES);
  const scannedCount = new Int32Array(new SharedArrayBuffer(4));
  const workerData: WorkerData = { settings, ring, scannedCount };
  await using worker = startWorker(new URL('inference-worker.js', import.meta.url), workerData);
  const result = once(worker, 'message').catch((cause: unknown) => {
    throw new CommandError(getErrorMessage(cause), { cause });
  });
  markPromiseAsHandled(result);

  let sentCount = 0;
  const collector = new TypeCollector(settings, (lines, partIndex) => {
    if (lines.length > SLOT_BYTES || sentCount - Atomics.load(scannedCount, 0) === SLOT_COUNT) return false;
    const offset = (sentCount++ % SLOT_COUNT) * SLOT_BYTES;
    lines.copy(new Uint8Array(ring, offset));
    worker.postMessage({ offset, length: lines.length, partIndex } satisfies Part);
    return true;
  });
  await collector.scanFiles(files);
  worker.postMessage(null);
  collector.merge((await result)[0] as CollectedTypes);
  return collector.types;
}
