import { fstatSync } from 'node:fs';
import { readFileChunks, readPipeChunks } from '../bytes/read-chunks.js';
import type { ByteInput } from '../pipeline/byte-input.js';
import { UsageError } from '../util/errors.js';
import { isPipe, isTerminal } from './stdio.js';

const STDIN_FD = 0;

export function openStdin(signal: AbortSignal, chunkBytes?: number): ByteInput {
  if (isTerminal(STDIN_FD)) throw new UsageError('standard input is a terminal; pipe records in, or see --help');
  const chunks = isPipe(STDIN_FD)
    ? readPipeChunks(STDIN_FD, signal, chunkBytes)
    : readFileChunks(STDIN_FD, signal, undefined, chunkBytes);
  return { isFile: fstatSync(STDIN_FD).isFile(), [Symbol.asyncIterator]: () => chunks };
}
