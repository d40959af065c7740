/** Under `--lookback 0`, distinguishes the rows that were loaded from new rows with the same cursor value. */
import { hash } from 'node:crypto';
import type { Batch } from '../../records/batch.js';

/** 66 bits. */
const DIGEST_LENGTH = 11;

/** The loaded rows whose cursor equals the saved maximum. */
export interface Ties {
  tieCount: number;
  /** Separated by spaces. Absent if there are too many rows. */
  tieDigests?: string;
}

function computeRowDigest(batch: Batch, row: number): string {
  return hash('sha256', JSON.stringify(batch.getValues(row)), 'base64url').slice(0, DIGEST_LENGTH);
}

export class TieRecorder {
  private readonly digests: string[] = [];
  private rowCount = 0;

  constructor(private readonly maxDigestCount: number) {}

  addRows(batch: Batch): void {
    this.rowCount += batch.rowCount;
    if (this.rowCount > this.maxDigestCount) return;
    for (let row = 0; row < batch.rowCount; row++) this.digests.push(computeRowDigest(batch, row));
  }

  getTies(): Ties {
    const tieDigests = this.rowCount > this.maxDigestCount ? undefined : this.digests.sort().join(' ');
    return { tieCount: this.rowCount, tieDigests };
  }
}

export class TieFilter {
  /** A table without a key may contain equal rows. */
  private readonly countsByDigest = new Map<string, number>();
  private unmatchedCount: number;

  constructor({ tieCount, tieDigests }: Ties) {
    this.unmatchedCount = tieCount;
    for (const digest of tieDigests?.split(' ') ?? []) {
      this.countsByDigest.set(digest, (this.countsByDigest.get(digest) ?? 0) + 1);
    }
  }

  /** After the last batch: a loaded row was not recognized, so it may have passed the filter as a new one. */
  get mayRepeatRows(): boolean {
    return this.unmatchedCount > 0;
  }

  dropLoadedRows(batch: Batch): void {
    if (this.countsByDigest.size === 0) return;
    batch.drop((row) => {
      const digest = computeRowDigest(batch, row);
      const count = this.countsByDigest.get(digest);
      if (!count) return false;
      this.countsByDigest.set(digest, count - 1);
      this.unmatchedCount--;
      return true;
    });
  }
}
