import { quoteValue, UsageError } from '../util/errors.js';
import { type DateTimeFields, DAY_SECONDS, formatOffset, fromWallSeconds, toWallSeconds } from './date-time.js';

export interface Zone {
  /** A name that `--time-zone` accepts: `+08:00` for a fixed offset, and otherwise the region's. */
  readonly name: string;
  /** Seconds east of UTC at an instant. */
  getOffsetAt(epochSeconds: number): number;
  /** The same offset, or undefined if a transition may be within a day of the instant. */
  getStableOffset(epochSeconds: number): number | undefined;
}

/**
 * Regular expression source for a zone in a value: an offset or an IANA name. Abbreviations such as CST and IST
 * denote several zones, so they do not match.
 */
export const ZONE_EXPRESSION = String.raw`Z|(?:UTC|GMT)?[+-][\d:]+|UTC|GMT|(?!BC$|[A-Za-z]{1,3}[Tt](?![\w/]))[A-Za-z][\w/+-]+`;

const OFFSET = /^(?:Z|UTC|GMT|(?:UTC|GMT)?([+-])(\d\d?)(?::?([0-5]\d)(?::([0-5]\d))?)?)$/i;
/** `Intl` accepts these as Java's ids, in which CST is Chicago and BST is Dhaka, but `date` prints them elsewhere. */
const AMBIGUOUS_ZONE = /^(?:ART|AST|BST|CST|ECT|IST|NST|SST)$/i;
const MAX_OFFSET_SECONDS = 18 * 3600;
/** The range of `Temporal.Instant` and `Date`. */
const MAX_EPOCH_SECONDS = 8.6e12;

/** Seconds east of UTC in `Z`, `+08`, `-0330` or `GMT+8`. */
function parseOffset(text: string): number | undefined {
  const match = OFFSET.exec(text);
  if (!match) return undefined;
  const [, sign, hours = 0, minutes = 0, seconds = 0] = match;
  const magnitude = Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);
  return sign === '-' ? 0 - magnitude : magnitude;
}

const formatZoneName = (offset: number): string => (offset === 0 ? 'UTC' : formatOffset(offset));

function isIanaName(name: string): boolean {
  try {
    return Boolean(new Temporal.ZonedDateTime(0n, name));
  } catch (error) {
    if (error instanceof RangeError) return false;
    throw error;
  }
}

/** A zone with transitions. Offsets are cached by day, since they are needed for every value. */
class RegionZone implements Zone {
  private readonly offsetsAtMidnight = new Map<number, number>();
  /** By day number; null for a day near a transition. */
  private readonly stableOffsets = new Map<number, number | null>();
  private cachedFormatter: Intl.DateTimeFormat | undefined;
  private cachedIanaName: string | null | undefined;

  /** Without `id`, the host's zone. */
  constructor(private readonly id?: string) {}

  get name(): string {
    const name = this.formatter.resolvedOptions().timeZone as string | undefined;
    // A TZ such as CST-8 has an offset but no name.
    return name && name !== 'Etc/Unknown' ? name : formatZoneName(this.getOffsetAt(Date.now() / 1000));
  }

  // Creating the first formatter takes about 30 ms, and most runs need none.
  private get formatter(): Intl.DateTimeFormat {
    this.cachedFormatter ??= new Intl.DateTimeFormat('en-US', { timeZone: this.id, timeZoneName: 'longOffset' });
    return this.cachedFormatter;
  }

  /** Null for a zone that only `Intl` knows: a Java id such as CTT, or a TZ such as CST-8, which Temporal calls UTC. */
  private get ianaName(): string | null {
    if (this.cachedIanaName === undefined) {
      const name = this.id ?? Temporal.Now.timeZoneId();
      const isUnnamed = name === 'UTC' && new Date(0).getTimezoneOffset() !== 0;
      this.cachedIanaName = !isUnnamed && isIanaName(name) ? name : null;
    }
    return this.cachedIanaName;
  }

  getOffsetAt(epochSeconds: number): number {
    const day = Math.floor(epochSeconds / DAY_SECONDS);
    const offset = this.getMidnightOffset(day);
    return offset === this.getMidnightOffset(day + 1) ? offset : this.computeOffset(epochSeconds);
  }

  getStableOffset(epochSeconds: number): number | undefined {
    const day = Math.floor(epochSeconds / DAY_SECONDS);
    let offset = this.stableOffsets.get(day);
    if (offset === undefined) {
      const first = this.getMidnightOffset(day - 1);
      offset = [day, day + 1, day + 2].every((other) => this.getMidnightOffset(other) === first) ? first : null;
      this.stableOffsets.set(day, offset);
    }
    return offset ?? undefined;
  }

  private getMidnightOffset(day: number): number {
    let offset = this.offsetsAtMidnight.get(day);
    if (offset === undefined) this.offsetsAtMidnight.set(day, (offset = this.computeOffset(day * DAY_SECONDS)));
    return offset;
  }

  private computeOffset(epochSeconds: number): number {
    const epochMs = 1000 * Math.max(-MAX_EPOCH_SECONDS, Math.min(MAX_EPOCH_SECONDS, Math.floor(epochSeconds)));
    const { ianaName } = this;
    if (ianaName) {
      return Temporal.Instant.fromEpochMilliseconds(epochMs).toZonedDateTimeISO(ianaName).offsetNanoseconds / 1e9;
    }
    const text = this.formatter.format(epochMs);
    return parseOffset(text.slice(text.indexOf('GMT')))!;
  }
}

function createFixedZone(offset: number): Zone {
  return { name: formatZoneName(offset), getOffsetAt: () => offset, getStableOffset: () => offset };
}

export const hostZone: Zone = new RegionZone();
/** A cache: values may name a zone in every row. */
const zonesByName = new Map<string, Zone>();

/** The zone with this IANA name or offset, if there is one. */
export function findZone(name: string): Zone | undefined {
  if (!zonesByName.has(name)) {
    const offset = parseOffset(name);
    if (offset !== undefined && Math.abs(offset) > MAX_OFFSET_SECONDS) return undefined;
    const zone = offset === undefined ? new RegionZone(name) : createFixedZone(offset);
    try {
      zone.getOffsetAt(0);
    } catch (error) {
      if (error instanceof RangeError) return undefined;
      throw error;
    }
    zonesByName.set(name, zone);
  }
  return zonesByName.get(name);
}

export function parseZone(name: string): Zone {
  if (AMBIGUOUS_ZONE.test(name)) {
    throw new UsageError(`${quoteValue(name)} denotes several time zones; expected a name such as Asia/Shanghai`);
  }
  const zone = findZone(name);
  if (!zone) throw new UsageError(`expected a time zone such as Asia/Shanghai, UTC or GMT+8, got ${quoteValue(name)}`);
  return zone;
}

/** The offset of `fields`, or else that of `zone` at their wall-clock time. A repeated hour is its first occurrence. */
export function resolveOffset(fields: DateTimeFields, zone: Zone): number {
  if (fields.offset !== undefined) return fields.offset;
  const wallSeconds = toWallSeconds(fields);
  const before = zone.getOffsetAt(wallSeconds - DAY_SECONDS);
  const after = zone.getOffsetAt(wallSeconds + DAY_SECONDS);
  return zone.getOffsetAt(wallSeconds - before) !== before && zone.getOffsetAt(wallSeconds - after) === after
    ? after
    : before;
}

/** Whether the wall-clock `fields` denote two instants in `zone`, or none, because of a transition. */
export function isAmbiguousWallTime(fields: DateTimeFields, zone: Zone): boolean {
  const wallSeconds = toWallSeconds(fields);
  if (zone.getStableOffset(wallSeconds) !== undefined) return false;
  const offsets = new Set([zone.getOffsetAt(wallSeconds - DAY_SECONDS), zone.getOffsetAt(wallSeconds + DAY_SECONDS)]);
  return [...offsets].filter((offset) => zone.getOffsetAt(wallSeconds - offset) === offset).length !== 1;
}

/** Sets the offset of zoneless `fields` to the one that `zone` has at their wall-clock time. */
export function assignOffset(fields: DateTimeFields, zone: Zone): void {
  fields.offset = resolveOffset(fields, zone);
  if (isAmbiguousWallTime(fields, zone)) fields.isOffsetAmbiguous = true;
}

export function toEpochSeconds(fields: DateTimeFields, zone: Zone): number {
  return toWallSeconds(fields) - resolveOffset(fields, zone);
}

export function fromEpochSeconds(zone: Zone, epochSeconds: number, fraction = ''): DateTimeFields {
  const offset = zone.getOffsetAt(epochSeconds);
  return fromWallSeconds(epochSeconds + offset, fraction, offset);
}

/** Converts a zoned value to the wall-clock time of `zone`. A zoneless value is returned unchanged. */
export function toZone(fields: DateTimeFields, zone: Zone): DateTimeFields {
  return fields.offset === undefined ? fields : fromEpochSeconds(zone, toEpochSeconds(fields, zone), fields.fraction);
}
