/** The options of `mysql-read` and `mysql-write` that are specific to MySQL. */
import { listSecretExtractors } from '../../job/jdbc-plugin.js';
import { loadJobSecrets, secretOptions } from '../../job/secret-options.js';
import { defineOptions, type Values } from '../../options/table.js';
import { secondsType } from '../../options/value-types.js';
import type { StageContext } from '../../pipeline/context.js';
import { normalizeStatement } from '../../sql/scripts.js';
import { quoteValue, UsageError } from '../../util/errors.js';
import { redactStatement } from '../../util/log.js';
import { type ConnectionConfig, urlType } from './connection/config.js';
import { resolveConfig } from './connection/resolve-config.js';
import type { SessionOptions } from './connection/session.js';
import { DIALECT, tokenizer } from './dialect.js';
import { getSecrets } from './jdbc-mapper.js';

const SESSION_STATEMENT =
  /^(?:use|set(?! (?:password|default|statement|transaction|session transaction read write)\b)) /;
const GLOBAL_ASSIGNMENT = /(?:^set|,) (?:@ @ )?(?:global|persist|persist_only) /;

function parseSessionStatements(script: string): string[] {
  const statements = tokenizer.splitSql(script, ';');
  for (const statement of statements) {
    const words = normalizeStatement(DIALECT, statement);
    if (!SESSION_STATEMENT.test(words) || GLOBAL_ASSIGNMENT.test(words)) {
      throw new UsageError(
        `expected USE, or a SET of session variables, got ${quoteValue(redactStatement(statement))}`,
      );
    }
  }
  return statements;
}

export const urlOptions = defineOptions({
  url: {
    value: 'URL',
    ...urlType,
    repeat: true,
    help: 'A mysql:// or JDBC URL, completed from the MYSQL_* variables and ~/.my.cnf. Of several, the first that accepts a connection is used.',
  },
});

export const connectionOptions = defineOptions({
  session: {
    value: 'SQL',
    parse: parseSessionStatements,
    repeat: true,
    minor: true,
    help: 'A SET or USE statement to run after connecting.',
  },
  defaultsFile: { value: 'FILE', minor: true, help: 'The option file to read, instead of ~/.my.cnf.' },
  timeout: {
    value: 'SECONDS',
    ...secondsType,
    default: '30',
    minor: true,
    help: 'Fail when the connection has no traffic for this long and its server thread is not active.',
  },
  ...secretOptions,
});

type ConnectionValues = Values<typeof connectionOptions>;

/** Completes each config from `--secrets`, the environment and the option file. An empty list gives the default. */
export async function resolveConnectionConfigs(
  configs: readonly ConnectionConfig[],
  options: ConnectionValues,
  context: StageContext,
): Promise<ConnectionConfig[]> {
  const { password } = await loadJobSecrets(options, context, listSecretExtractors(['mysql', 'mariadb'], getSecrets));
  return (configs.length > 0 ? configs : [{}]).map((config) =>
    resolveConfig(password === undefined ? config : { ...config, password }, context.env, options.defaultsFile),
  );
}

export function getSessionOptions({ session, timeout }: ConnectionValues, { signal }: StageContext): SessionOptions {
  return { sessionStatements: session.flat(), timeoutSeconds: timeout, signal };
}
