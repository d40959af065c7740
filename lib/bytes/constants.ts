/**
 * Numbers that the byte loops use for every field. The bundler inlines a constant only if its module has no imports;
 * any other becomes a variable, which V8 loads and type-checks at each use.
 */

/** The start offset of a null field. */
export const NULL_OFFSET = -1;

/** `null`, `true`, and the first four bytes of `false`, as little-endian words. */
export const NULL_WORD = 0x6c6c756e;
export const TRUE_WORD = 0x65757274;
export const FALS_WORD = 0x736c6166;

/** `}` and a line feed, as a little-endian pair. */
export const RECORD_END = 0x0a7d;
