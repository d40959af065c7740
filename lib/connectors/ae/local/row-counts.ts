import { open } from 'node:fs/promises';
import { FILE, readFooter } from '../../../formats/parquet/footer.js';
import { withStorageError } from '../../../storage/local/errors.js';
import type { DataFile } from './file-layout.js';

/** The total of the row counts in the footers of `files`. */
export async function countFileRows(files: readonly DataFile[]): Promise<number> {
  let rowCount = 0;
  for (const file of files) rowCount += await readRowCount(file);
  return rowCount;
}

async function readRowCount({ path, descriptorPath = path }: DataFile): Promise<number> {
  await using handle = await withStorageError(`read ${path}`, () => open(descriptorPath));
  const footer = await readFooter({
    name: path,
    sizeBytes: (await handle.stat()).size,
    readRange: async (position, byteCount) => (await handle.read(Buffer.alloc(byteCount), { position })).buffer,
  });
  return footer.getInteger(FILE.rowCount) ?? 0;
}
