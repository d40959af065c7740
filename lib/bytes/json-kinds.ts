/** The kinds of JSON value, as bits, so that a set of them is a number. As in `constants.ts`, there must be no import. */
export const NULL_KIND = 1;
export const BOOLEAN_KIND = 2;
export const STRING_KIND = 4;
export const INTEGER_KIND = 8;
/** A number with a fraction or an exponent. */
export const FRACTION_KIND = 16;
export const OBJECT_KIND = 32;
export const ARRAY_KIND = 64;
/** Accompanies the kind of a number that has too many characters to be exact as a double for certain. */
export const LONG_NUMBER_KIND = 128;
