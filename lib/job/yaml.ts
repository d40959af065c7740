/** Addax also accepts jobs as YAML. */
import { isAlias, isMap, isScalar, isSeq, LineCounter, type Node, parseDocument, type YAMLMap } from 'yaml';
import { UsageError } from '../util/errors.js';
import { MAX_DEPTH, type SyntaxNode } from './json.js';

/** Nested aliases can expand a short file exponentially. */
const MAX_NODE_COUNT = 200_000;

export function parseYamlJob(source: string): SyntaxNode {
  const lineCounter = new LineCounter();
  const document = parseDocument(source, { lineCounter, prettyErrors: false, uniqueKeys: false });
  const getLineNumber = (offset = 0): number => lineCounter.linePos(offset).line;
  // No text of the job is quoted or attached as a cause, since it may be a password.
  const createError = (offset: number | undefined, message: string): UsageError =>
    new UsageError(`line ${getLineNumber(offset)}: ${message}`);
  const [error] = document.errors;
  if (error) throw createError(error.pos[0], `invalid YAML (${error.code})`);

  let nodeCount = 0;

  function toSyntaxNode(nodeOrAlias: unknown, depth: number): SyntaxNode {
    const node = (isAlias(nodeOrAlias) ? nodeOrAlias.resolve(document) : nodeOrAlias) as Node | null | undefined;
    // The parser accepts both of these, and the value would be empty or lose its first word.
    if (isAlias(nodeOrAlias) && !node) {
      throw createError(nodeOrAlias.range?.[0], 'the alias has no anchor; quote a value that starts with *');
    }
    const offset = node?.range?.[0];
    if (node?.tag?.startsWith('!')) throw createError(offset, 'the tag is unknown; quote a value that starts with !');
    if (++nodeCount > MAX_NODE_COUNT || depth > MAX_DEPTH) {
      throw createError(offset, `the job exceeds ${MAX_NODE_COUNT} values or ${MAX_DEPTH} levels of nesting`);
    }
    const line = getLineNumber(offset);
    if (isSeq(node)) return { line, kind: 'list', items: node.items.map((item) => toSyntaxNode(item, depth + 1)) };
    if (isMap(node)) return { line, kind: 'map', members: readMembers(node, depth + 1) };
    if (!isScalar(node) || node.value === null) return { line, kind: 'null' };
    return { line, kind: typeof node.value === 'number' ? 'number' : 'string', text: node.source ?? '' };
  }

  /** The merge key `<<` adds the members of other mappings. A mapping's own members take precedence, then the earliest. */
  function readMembers(map: YAMLMap, depth: number): Map<string, SyntaxNode> {
    const members = new Map<string, SyntaxNode>();
    for (const { key, value } of map.items) {
      const child = toSyntaxNode(value, depth);
      if (String(key) !== '<<') {
        members.set(String(key), child);
        continue;
      }
      for (const merged of child.kind === 'list' ? child.items : [child]) {
        if (merged.kind !== 'map') {
          throw createError((key as Node).range?.[0], '<< requires a mapping or a list of them');
        }
        for (const [name, member] of merged.members) if (!members.has(name)) members.set(name, member);
      }
    }
    return members;
  }

  return toSyntaxNode(document.contents, 0);
}
