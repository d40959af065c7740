import { parseZone } from '../time/zone.js';
import { quoteValue, UsageError } from '../util/errors.js';

export type Variables = ReadonlyMap<string, string>;

const WORD = /(?:'[^']*'|"(?:[^"\\]|\\[^])*"|\\[^]|[^\s'"\\])+|['"\\]/g;
const QUOTING = /'([^']*)'|"((?:[^"\\]|\\[^])*)"|\\([^])/g;
const NAME = String.raw`\w+(?:\.\w+)*`;
const BRACED_NAME = new RegExp(String.raw`^\$\{(${NAME})\}$`);
/** AE's own columns, which no variable replaces; `${…}`, valid or not; `${name` without its brace; and `$name`. */
const PLACEHOLDER = new RegExp(String.raw`"\$(?:pt|part_\w+)"|(\$\{[^}]*\}|\$\{${NAME})|\$(${NAME})`, 'g');

const YESTERDAY = '-{1day}';
/** Addax's date variables become time macros, so that they too are evaluated when the script runs. */
const DATE_VARIABLES = new Map(
  [
    ['curr_date_short', 'yyyyMMdd', ''],
    ['curr_date_dash', 'yyyy-MM-dd', ''],
    ['curr_datetime_short', 'yyyyMMddHHmmss', ''],
    ['curr_datetime_dash', 'yyyy-MM-dd HH:mm:ss', ''],
    ['biz_date_short', 'yyyyMMdd', YESTERDAY],
    ['biz_date_dash', 'yyyy-MM-dd', YESTERDAY],
    ['biz_datetime_short', 'yyyyMMddHHmmss', YESTERDAY],
    ['biz_datetime_dash', "yyyy-MM-dd'T'HH:mm:ss", YESTERDAY],
    ['biz_datetime_0_short', 'yyyyMMdd000000', YESTERDAY],
    ['biz_datetime_0_dash', 'yyyy-MM-dd 00:00:00', YESTERDAY],
  ].map(([name, pattern, shift]) => [name, `@[{${pattern}}${shift}]`]),
);

/** The JVM property that sets the default time zone. */
export const ZONE_VARIABLE = 'user.timezone';
const PROPERTY = /^-D([^\s=]+)=(.*)$/s;
/** DataX's launcher passes `-p` to the JVM, so users put its tuning flags there too. */
const JVM_FLAG = /^-(?:X[a-zX]|(?:server|client|[ed]s?a|verbose|javaagent|agentlib|agentpath)(?::|$)|-add-\w+=)/;

/** Splits text with a shell's quoting, and none of its expansions. */
function splitWords(text: string): string[] {
  return (text.match(WORD) ?? []).map((word) =>
    word.replace(QUOTING, (_, single?: string, double?: string, escaped?: string) => {
      return single ?? escaped ?? double!.replace(/\\(["\\$`])/g, '$1');
    }),
  );
}

function parseJvmProperty(word: string): [string, string] {
  const [, name, value] = PROPERTY.exec(word)!;
  if (name === ZONE_VARIABLE) parseZone(value);
  return [name, value];
}

/** Reads `-Da=1 -Db='x y'`, and skips JVM flags such as `-Xmx1g`. */
export function parseVariables(text: string): [string, string][] {
  const invalidIndex = splitWords(text).findIndex((word) => !PROPERTY.test(word) && !JVM_FLAG.test(word));
  // The word is not quoted, since it may be part of a password.
  if (invalidIndex >= 0) {
    throw new UsageError(`word ${invalidIndex + 1} is not -Dname=value; quote a value that contains spaces or quotes`);
  }
  return parseJvmProperties(text);
}

/** The `-Dname=value` words among JVM options. */
export function parseJvmProperties(text: string): [string, string][] {
  return splitWords(text)
    .filter((word) => PROPERTY.test(word))
    .map(parseJvmProperty);
}

/** A blank value counts as unset, as it does in DataX. */
function getValue(name: string, variables: Variables): string | undefined {
  return variables.get(name)?.trim() ? variables.get(name) : DATE_VARIABLES.get(name);
}

/** In `$day.csv` the variable is `day.csv` if that is set, and otherwise `day`. */
function substituteLongestPrefix(dottedName: string, variables: Variables): string | undefined {
  for (let end = dottedName.length; end > 0; end = dottedName.lastIndexOf('.', end - 1)) {
    const value = getValue(dottedName.slice(0, end), variables);
    if (value !== undefined) return value + dottedName.slice(end);
  }
  return undefined;
}

/** Replaces `${name}` and `$name` where the name is set. Every other `${…}` stays, and is passed to `onUnresolved`. */
export function substituteVariables(
  text: string,
  variables: Variables,
  onUnresolved?: (placeholder: string, offset: number) => void,
): string {
  return text.replace(PLACEHOLDER, (match, braced: string | undefined, bare: string | undefined, offset: number) => {
    if (!braced) return (bare && substituteLongestPrefix(bare, variables)) ?? match;
    const name = BRACED_NAME.exec(braced)?.[1];
    const value = name && getValue(name, variables);
    if (value === undefined) onUnresolved?.(braced, offset);
    return value ?? match;
  });
}

export function isVariable(placeholder: string): boolean {
  return BRACED_NAME.test(placeholder);
}

/** The error for a placeholder that `substituteVariables` left unresolved. With `isSecret` it quotes no part of the placeholder. */
export function describeUnresolved(placeholder: string, isSecret: boolean): string {
  if (placeholder.startsWith('${enc:')) return "is encrypted with Addax's key; give it as a -p variable";
  if (isSecret) {
    return 'contains an unset or invalid variable (not shown: it may be part of a secret); set it with -p, or pass the entire secret as one variable';
  }
  const name = BRACED_NAME.exec(placeholder)?.[1];
  return name
    ? `the variable ${name} is unset or blank; give it with -p "-D${name}=…"`
    : `${quoteValue(placeholder)} is not a variable; expected \${name} with a name of letters, digits, underscores and dots`;
}
