import { closeSync, openSync } from 'node:fs';
import { crc32, createInflateRaw } from 'node:zlib';
import yauzl, { type Entry, type ZipFile } from 'yauzl';
import { spoolToTempFile } from '../bytes/spool.js';
import { isBookkeeping, reportSkippedFiles } from '../storage/bookkeeping.js';
import type { InputFile } from '../storage/storage.js';
import { CommandError, getErrorMessage } from '../util/errors.js';
import { createDecompressionError, type MemberStream } from './codec.js';
import { DECOMPRESSOR_OPTIONS, transformChunks } from './zlib-streams.js';

const WORKBOOK_ENTRIES = ['[Content_Types].xml', 'META-INF/manifest.xml'];

/** Each file in a zip archive. */
export async function* decompressZip(file: InputFile, warn: (message: string) => void): AsyncGenerator<MemberStream> {
  // An archive's index is at its end, so a stream is spooled to a file first.
  const fd = file.local ? openSync(file.local.path, 'r') : await spoolToTempFile(file.name, file.chunks);
  let archive: ZipFile | undefined;
  try {
    // Names are never used as paths, so none is rejected as an unsafe path.
    archive = await yauzl.fromFdPromise(fd, { decodeStrings: false, autoClose: false });
    const entries: [string, Entry][] = [];
    for await (const entry of archive.eachEntry()) entries.push([entry.fileNameRaw.toString(), entry]);
    if (entries.some(([name]) => WORKBOOK_ENTRIES.includes(name))) {
      throw new CommandError(`${file.name} is a spreadsheet or an office document; save it as CSV`);
    }
    const skipped: string[] = [];
    for (const [entryName, entry] of entries) {
      if (entryName.endsWith('/')) continue;
      const name = `${file.name}:${entryName}`;
      if (isBookkeeping(entryName)) {
        skipped.push(name);
        continue;
      }
      const getCompressionRatio = (): number => entry.uncompressedSize / entry.compressedSize;
      yield { name, chunks: readEntry(archive, entry, name), getCompressionRatio };
    }
    file.local?.assertUnchanged(fd);
    reportSkippedFiles(skipped, warn);
  } catch (error) {
    throw error instanceof CommandError
      ? error
      : createDecompressionError(file.name, 'zip', getErrorMessage(error), error);
  } finally {
    if (archive) archive.close();
    else closeSync(fd);
  }
}

async function* readEntry(archive: ZipFile, entry: Entry, name: string): AsyncGenerator<Buffer> {
  if (!entry.canDecodeFileData()) {
    throw new CommandError(
      `${name} is encrypted, or compressed by a method other than deflate; extract it with file-read --exec`,
    );
  }
  let crc = 0;
  let byteCount = 0;
  try {
    // yauzl would inflate in chunks of 16 KiB, which leave zlib's thread idle.
    const stored = await archive.openReadStreamPromise(entry, { decodeFileData: false });
    const chunks: AsyncIterable<Buffer> = entry.isCompressed()
      ? transformChunks(stored, createInflateRaw(DECOMPRESSOR_OPTIONS))
      : stored;
    for await (const chunk of chunks) {
      if ((byteCount += chunk.length) > entry.uncompressedSize) break;
      crc = crc32(chunk, crc);
      yield chunk;
    }
  } catch (error) {
    throw createDecompressionError(name, 'zip', getErrorMessage(error), error);
  }
  if (byteCount !== entry.uncompressedSize) throw createDecompressionError(name, 'zip', 'size mismatch');
  if (crc !== entry.crc32) throw createDecompressionError(name, 'zip', 'CRC mismatch');
}
