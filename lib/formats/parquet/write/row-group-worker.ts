/** The worker thread of `row-group-encoder.ts`. It sends one response for each request. */
import { parentPort, workerData } from 'node:worker_threads';
import { RowGroupBuilder } from './row-group-builder.js';
import type { WorkerData } from './row-group-encoder.js';
import {
  createRequestHandler,
  type EncoderRequest,
  type EncoderResponse,
  serializeRowGroup,
} from './row-group-messages.js';

const { types, codec } = workerData as WorkerData;
const handleRequest = createRequestHandler(new RowGroupBuilder(types, codec));

parentPort!.on('message', (request: EncoderRequest) => {
  const rowGroup = handleRequest(request);
  const response: EncoderResponse = { buffer: request?.buffer, rowGroup: rowGroup && serializeRowGroup(rowGroup) };
  const transferList = rowGroup?.parts.map(({ buffer }) => buffer as ArrayBuffer) ?? [];
  if (request) transferList.push(request.buffer);
  parentPort!.postMessage(response, transferList);
});
