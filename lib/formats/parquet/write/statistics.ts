/** The minimum and maximum of a column chunk, by which a query skips row groups. */
import { ByteBuffer } from '../../../bytes/byte-buffer.js';
import { PHYSICAL } from '../schema.js';
import { LENGTH_BYTES } from './constants.js';
import { getValueBytes, type PhysicalType } from './value-type.js';

/** Longer bounds would inflate the footer. */
const MAX_BOUND_BYTES = 256;

/** PLAIN values, without a length. */
export interface ValueRange {
  min: Buffer;
  max: Buffer;
}

export class RangeTracker {
  /** The minimum and maximum of each page. */
  private readonly candidates = new ByteBuffer(0);
  private hasLongBound = false;

  constructor(private readonly type: PhysicalType) {}

  addValues(values: ByteBuffer): void {
    if (values.length === 0 || this.hasLongBound) return;
    for (const bound of this.findBounds(values)) {
      if (bound.length > MAX_BOUND_BYTES) this.hasLongBound = true;
      else this.candidates.append(bound);
    }
  }

  /** Undefined if there is no value, or no bounds that every reader interprets alike. */
  getRange(): ValueRange | undefined {
    if (this.candidates.length === 0 || this.hasLongBound) return undefined;
    const { id, width } = this.type;
    const [min, max] = this.findBounds(this.candidates).map((bound) =>
      Buffer.from(bound.subarray(width ? 0 : LENGTH_BYTES)),
    );
    if (id !== PHYSICAL.float && id !== PHYSICAL.double) return { min, max };
    const [low, high] = [min, max].map((bound) => (id === PHYSICAL.float ? bound.readFloatLE() : bound.readDoubleLE()));
    // The two zeros compare as equal, so a bound of zero gets the sign that includes both.
    if (low === 0) min[width - 1] = 0x80;
    if (high === 0) max[width - 1] = 0;
    return Number.isNaN(high) ? undefined : { min, max };
  }

  private findBounds(values: ByteBuffer): Buffer[] {
    const { width, findBounds } = this.type;
    return findBounds(values).map((offset) =>
      values.bytes.subarray(offset, offset + getValueBytes(width, values, offset)),
    );
  }
}
