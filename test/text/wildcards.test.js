import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import t from 'tap';
import { parseGlob } from '#lib/storage/hadoop-globs.js';
import { createWildcardMatcher } from '#lib/storage/wildcards.js';
import { assertProperty } from '../support/property.js';

t.test('a wildcard pattern matches as the equivalent regular expression does', (t) =>
  assertProperty(
    t,
    [fc.string({ unit: fc.constantFrom(...'ab.**?'), maxLength: 6 }), fc.string({ unit: fc.constantFrom(...'ab./') })],
    (pattern, name) => {
      const expression = pattern.replaceAll('.', '\\.').replaceAll('?', '.').replaceAll('*', '.*');
      assert.equal(createWildcardMatcher(pattern)(name), new RegExp(`^${expression}$`).test(name));
    },
    2000,
  ),
);

t.test('a Hadoop glob matches as the equivalent regular expression does', (t) => {
  const expressions = {
    a: 'a',
    b: 'b',
    '/a': '/a',
    '*': '[^/]*',
    '?': '[^/]',
    '\\*': '\\*',
    '[a-b]': '[ab]',
    '[!a]': '[^a/]',
    '{a,b*,}': '(?:a|b[^/]*|)',
    '{a{/b,?},[,]}': '(?:a/b|a[^/]|,)',
  };
  const globs = fc.array(fc.constantFrom(...Object.keys(expressions)), { maxLength: 4 });
  const names = fc.string({ unit: fc.constantFrom(...'aaabb/*,'), maxLength: 6 });
  const assertSameMatch = (tokens, name) => {
    const path = `hdfs://[::1]/t${name}`;
    const isMatch = parseGlob(`hdfs://[::1]/t${tokens.join('')}`).some(
      (alternative) => path.startsWith(alternative.prefix) && alternative.isMatch(path),
    );
    assert.equal(isMatch, new RegExp(`^${tokens.map((token) => expressions[token]).join('')}(?:/|$)`).test(name));
  };
  return assertProperty(t, [globs, names], assertSameMatch, 5000);
});

t.test('an unclosed, reversed or explosive Hadoop glob is rejected', async (t) => {
  for (const glob of ['/[a*', '/{a*', '/[z-a]*', `/${'{a,b}'.repeat(40)}*`]) {
    t.throws(() => parseGlob(glob), /is not a valid glob/, glob);
  }
});
