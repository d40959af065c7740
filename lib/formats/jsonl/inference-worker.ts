/** The worker thread of `parallel-inference.ts`. */
import { parentPort, workerData } from 'node:worker_threads';
import type { Part, WorkerData } from './parallel-inference.js';
import { TypeCollector } from './type-collector.js';

const { settings, ring, scannedCount } = workerData as WorkerData;
const collector = new TypeCollector(settings);

parentPort!.on('message', (part: Part | null) => {
  if (part === null) return parentPort!.postMessage(collector.types);
  collector.scanPart(Buffer.from(ring, part.offset, part.length), part.partIndex);
  Atomics.add(scannedCount, 0, 1);
});
