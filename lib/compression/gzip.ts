import { createGunzip } from 'node:zlib';
import type { InputFile } from '../storage/storage.js';
import type { MemberStream } from './codec.js';
import { decompressFile, DECOMPRESSOR_OPTIONS } from './zlib-streams.js';

/** All the members of a gzip file form one stream. */
export function decompressGzip(file: InputFile): MemberStream[] {
  return [decompressFile(file, 'gzip', createGunzip(DECOMPRESSOR_OPTIONS))];
}
