import { type DateTimeFields, fromWallSeconds } from '../../time/date-time.js';

/** The time that is `units` after 1970, where a unit has `precision` fractional digits. */
export function fromTimeUnits(units: bigint, precision: number): DateTimeFields {
  const unitsPerSecond = 10n ** BigInt(precision);
  const remainder = ((units % unitsPerSecond) + unitsPerSecond) % unitsPerSecond;
  const fraction = String(remainder).padStart(precision, '0').replace(/0+$/, '');
  return fromWallSeconds(Number((units - remainder) / unitsPerSecond), fraction);
}
