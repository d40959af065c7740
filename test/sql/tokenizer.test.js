import t from 'tap';
import { SqlTokenizer } from '#lib/sql/tokenizer.js';

const standard = new SqlTokenizer();

for (const [flag, sql, expectedStandard, expectedWithFlag] of [
  ['hasNestedComments', '/* /* */ a */ b', ['a', '*', '/', 'b'], ['b']],
  ['hasEscapeStrings', String.raw`e'\'; --'`, ['e', String.raw`'\'`, ';'], [String.raw`e'\'; --'`]],
  ['hasDollarQuotes', '$$;$$', ['$', '$', ';', '$', '$'], ['$$;$$']],
  ['hasExtendedIdentifiers', 'A$é', ['a', '$', 'é'], ['a$é']],
  ['hasBackslashEscapes', String.raw`'\';'`, [String.raw`'\'`, ';', "'"], [String.raw`'\';'`]],
  ['hasBackticks', '`;``;`', ['`', ';', '`', '`', ';', '`'], ['`;``;`']],
  ['hasMysqlComments', '/*! a */ # b\n1--1', ['#', 'b', '1'], ['/*! a */', '1', '-', '-', '1']],
]) {
  t.test(`${flag} changes the tokens of ${JSON.stringify(sql)}`, async (t) => {
    t.strictSame(standard.listWords(sql), expectedStandard);
    t.strictSame(new SqlTokenizer({ [flag]: true }).listWords(sql), expectedWithFlag);
  });
}

t.test('a line comment ends at CR or LF, and not at U+2028', async (t) => {
  t.strictSame(standard.listWords('-- \u2028 a\rb -- \nc'), ['b', 'c']);
});

t.test('normalizeSpaces leaves quoted text and comments unchanged', async (t) => {
  t.equal(standard.normalizeSpaces("a\u00a0'\u00a0'\u3000/*\u00a0*/\u00a0"), "a '\u00a0' /*\u00a0*/ ");
});
