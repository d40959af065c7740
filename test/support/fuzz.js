// The input and the predicate of a property test that fuzzes a parser.
import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { CommandError } from '#lib/util/errors.js';

const MAX_PEAK_GROWTH_KIB = 100 * 1024;

const insertions = fc.oneof(
  fc.constantFrom('', ...'{}[]()<>"\'\\,:;=@$!*?#%&/.-09e \n\r\0中'),
  fc.uint8Array({ maxLength: 4 }),
  fc.constantFrom('null', '1e999', '9'.repeat(20), Buffer.alloc(4, 0xff)),
);
const edits = fc.record({
  offset: fc.noBias(fc.nat()),
  insertion: insertions,
  // A long run exposes a regular expression that backtracks.
  repeatCount: fc.constantFrom(1, 1, 1, 1, 1, 2, 100, 500),
  // Undefined overwrites, which keeps the offsets of a binary format.
  deleteCount: fc.constantFrom(undefined, undefined, undefined, 0, 0, 1, 4, Infinity),
});

function applyEdit(bytes, { offset, insertion, repeatCount, deleteCount }) {
  const content = Buffer.concat(Array(repeatCount).fill(Buffer.from(insertion)));
  const start = offset % (bytes.length + 1);
  return Buffer.concat([bytes.subarray(0, start), content, bytes.subarray(start + (deleteCount ?? content.length))]);
}

/** An arbitrary `Buffer`: one of the valid `samples`, with up to three ranges overwritten, inserted or deleted. */
export function mutateSamples(...samples) {
  return fc
    .tuple(fc.constantFrom(...samples), fc.array(edits, { minLength: 1, maxLength: 3 }))
    .map(([sample, sampleEdits]) => sampleEdits.reduce(applyEdit, Buffer.from(sample)));
}

/**
 * A predicate: `parse` returns, or throws a `CommandError` whose message matches `location`, and raises the peak RSS
 * by less than 100 MiB. A hang fails the test by its timeout.
 */
export function expectResultOrError(parse, location = /./) {
  return async (...values) => {
    const peakKib = process.resourceUsage().maxRSS;
    try {
      await parse(...values);
    } catch (error) {
      if (!(error instanceof CommandError)) throw error;
      assert.match(error.message, location);
    }
    assert.ok(process.resourceUsage().maxRSS - peakKib < MAX_PEAK_GROWTH_KIB, 'the parser allocated over 100 MiB');
  };
}
