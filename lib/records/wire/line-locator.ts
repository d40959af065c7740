import { getLineAt } from '../../bytes/lines.js';
import type { RowLocator } from '../batch.js';

/** The locator of the records that start at `lineStarts` in `block`, after `precedingRowCount` others. */
export function createLineLocator(block: Buffer, lineStarts: readonly number[], precedingRowCount: number): RowLocator {
  const locateRow: RowLocator = (row) => ({ row: precedingRowCount + row + 1, raw: getLineAt(block, lineStarts[row]) });
  locateRow.detach = (storage) => {
    storage.length = 0;
    storage.append(block);
    return createLineLocator(storage.getContents(), lineStarts.slice(), precedingRowCount);
  };
  return locateRow;
}
