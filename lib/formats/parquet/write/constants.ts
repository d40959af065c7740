/** Numbers that the encoder uses for every value. The bundler inlines them because this module has no imports. */

/** The length that precedes each value of variable size. */
export const LENGTH_BYTES = 4;

export const WORD_RANGE = 4_294_967_296;
/** A 32-bit word times this stays exact as a double. */
export const MAX_WORD_FACTOR = 1e6;

/** The lengths of `2027-01-31T` and of `08:30:00.`. */
export const TIME_OFFSET = 11;
export const FRACTION_OFFSET = 9;

/** The value of this many leading digits of a double stays exact when it is scaled to `MAX_DIGITS`. */
export const HIGH_DIGITS = 8;
export const MAX_DIGITS = 19;

export const HASH_FACTOR = 0x9e3779b1;
