/** The job keys that DataX's relational readers and writers share. */
import type { SqlDialect } from '../sql/dialect.js';
import type { Shard } from '../sql/shards.js';
import { expandTables } from '../sql/table-list.js';
import { replaceMacros, startsWithMacro } from '../time/macros.js';
import type { ConfigNode } from './config-node.js';
import type { JobContext, PipelineStage, Plugin } from './plugin.js';
import type { SecretExtractor, Secrets } from './secret-names.js';

/** DataX removes it from the end of `where`. The reader itself removes an ASCII semicolon. */
const FULL_WIDTH_SEMICOLON = /；\s*$/;

type StageOptions = PipelineStage['options'];

/** The parts of a plugin that depend on the database. */
export interface JdbcDriver<Config extends { password?: string }> {
  dialect: SqlDialect;
  /** The `parse` of `--url`, whose `format` must omit the password. */
  parseUrl(text: string): Config;
  /** Applies `username` and the JDBC driver's defaults to `config`, and adds its diagnostics to `url`. */
  completeConfig(config: Config, url: ConfigNode, username: ConfigNode): Config;
}

/** Maps a plugin's `parameter` to the options of `sql/read-options.ts` and `sql/write-options.ts`. */
export class JdbcMapper<Config extends { password?: string }> {
  private readonly driver: JdbcDriver<Config>;

  constructor(driver: JdbcDriver<Config>) {
    this.driver = driver;
  }

  getSecrets(parameter: ConfigNode): Secrets {
    const passwords = new Set(
      listConnections(parameter).flatMap((connection) => {
        const password = getCredential('password', connection, parameter).getNonBlankText();
        const urls = connection.get('jdbcUrl').getItems();
        return urls.map((url) => this.parseUrl(url)?.password ?? password);
      }),
    );
    if (passwords.size > 1) {
      parameter.get('connection').addError('has different passwords; give one password, or one content entry for each');
    }
    return { password: [...passwords][0] };
  }

  buildReadOptions(parameter: ConfigNode, job: JobContext): StageOptions {
    parameter.ignore('splitFactor', 'eachTableSplitSize', 'queryTimeout', 'driverVersion');
    parameter.rejectUnsupported({ preSql: 'put the statements before the query in querySql' });
    parameter.get('mandatoryEncoding').getChoice(['utf-8', 'utf8']);
    const shards = listConnections(parameter).map((connection) => {
      const tables = connection.get('table').getItems();
      const queries = readQueries(connection.get('querySql'), job);
      if (tables.length > 0 === connection.get('querySql').getItems().length > 0) {
        connection.addError('requires either table or querySql');
      }
      return { configs: this.listConfigs(connection, parameter), tables, queries };
    });
    const readsTables = shards.some(({ tables }) => tables.length > 0);
    if (readsTables && shards.some(({ queries }) => queries.length > 0)) {
      parameter.get('connection').addError('mixes table and querySql; use one of them in every connection');
    }
    if (!readsTables) warnOfTableKeys(parameter);

    const first = shards.at(0);
    return {
      url: first?.configs.map((config) => ({ parsed: config })),
      table: first?.tables,
      sql: first?.queries,
      ...(readsTables && buildSelectionOptions(parameter, job)),
      shard: shards.slice(1).map((shard): { parsed: Shard<Config> } => ({
        parsed: { ...shard, tables: shard.tables.map((table) => table.getText() ?? '') },
      })),
    };
  }

  /** `buildModeOptions` is the plugin's own translation of `writeMode`. */
  buildWriteOptions(parameter: ConfigNode, buildModeOptions: (parameter: ConfigNode) => StageOptions): StageOptions {
    const { dialect } = this.driver;
    parameter.ignore('batchSize', 'batchByteSize', 'driverVersion', 'writeRetryTimes', 'writeRetryIntervalMs');
    const emptyAsNull = parameter.get('emptyAsNull');
    if (emptyAsNull.getBoolean() === false) {
      emptyAsNull.addError(
        'false is not supported: an empty string is always null in a numeric column; remove the key',
      );
    }
    const connections = listConnections(parameter);
    const configs = connections.flatMap((connection) => this.listConfigs(connection, parameter));
    const tables = connections
      .flatMap((connection) => connection.get('table').requireValue().getItems())
      .flatMap((table) => table.parseWith((list) => expandTables(dialect, list)) ?? []);
    if (tables.length > 1) {
      parameter
        .get('connection')
        .addError(`names ${tables.length} tables, expected 1; give each its own content entry`);
    }
    const columns = listColumns(parameter);
    return {
      url: configs.map((config) => ({ parsed: config })),
      table: tables[0],
      ...buildModeOptions(parameter),
      column: columns,
      byPosition: columns.length === 0,
      preSql: listScripts(parameter.get('preSql')),
      postSql: listScripts(parameter.get('postSql')),
      asDatax: true,
    };
  }

  /** A time macro contains URL delimiters, so it is percent-encoded for the parser. */
  private parseUrl(url: ConfigNode): Config | undefined {
    return url.requireValue().parseWith((text) => this.driver.parseUrl(replaceMacros(text, encodeURIComponent)));
  }

  private listConfigs(connection: ConfigNode, parameter: ConfigNode): Config[] {
    connection.ignore('driver');
    const username = getCredential('username', connection, parameter);
    const urls = connection.get('jdbcUrl').requireValue().getItems();
    return urls.flatMap((url) => {
      const config = this.parseUrl(url);
      return config ? [this.driver.completeConfig(config, url, username)] : [];
    });
  }
}

/** The argument of `loadJobSecrets` for a connector whose plugin names start with `stems`. */
export function listSecretExtractors(
  stems: readonly string[],
  getSecrets: SecretExtractor,
): Record<string, SecretExtractor> {
  const names = [...stems, 'rdbms'].flatMap((stem) => [`${stem}reader`, `${stem}writer`]);
  return Object.fromEntries(names.map((name) => [name, getSecrets]));
}

/** rdbmsreader or rdbmswriter, which runs as the plugin for the subprotocol of its first JDBC URL. */
export function createRdbmsPlugin(pluginsBySubprotocol: Readonly<Record<string, Plugin>>): Plugin {
  const findPlugin = (parameter: ConfigNode): Plugin | undefined => {
    const url = listUrls(parameter).at(0);
    const subprotocol = /^\s*jdbc:(\w+):/.exec(url?.getText() ?? '')?.[1] ?? '';
    if (Object.hasOwn(pluginsBySubprotocol, subprotocol)) return pluginsBySubprotocol[subprotocol];
    const prefixes = Object.keys(pluginsBySubprotocol).map((name) => `jdbc:${name}:`);
    const received = subprotocol && `, got jdbc:${subprotocol}:`;
    return url?.addError(`expected a URL that starts with one of ${prefixes.join(', ')}${received}`);
  };
  return {
    getSecrets: (parameter) => findPlugin(parameter)?.getSecrets?.(parameter) ?? {},
    buildStage(parameter, job) {
      parameter.ignore('driver');
      // The error of an unsupported URL is already recorded, and any of the plugins can check the other keys.
      return (findPlugin(parameter) ?? Object.values(pluginsBySubprotocol)[0]).buildStage(parameter, job);
    },
  };
}

export function listUrls(parameter: ConfigNode): ConfigNode[] {
  return listConnections(parameter).flatMap((connection) => connection.get('jdbcUrl').getItems());
}

function listConnections(parameter: ConfigNode): ConfigNode[] {
  return parameter.get('connection').requireValue().getItems();
}

/** `username` or `password`, from a connection or from the plugin's parameters. As in DataX, the two may not differ. */
function getCredential(key: 'username' | 'password', connection: ConfigNode, parameter: ConfigNode): ConfigNode {
  const [inner, outer] = [connection.get(key), parameter.get(key)];
  if (!inner.getNonBlankText()) return outer;
  if (outer.getNonBlankText() && outer.getText() !== inner.getText()) {
    inner.addError(`differs from ${outer.path}; give only one of them`);
  }
  return inner;
}

/** An entry `@PATH` is replaced by the text of that file. */
function readQueries(querySql: ConfigNode, job: JobContext): string[] {
  return querySql.getItems().flatMap((query) => {
    const readQuery = (text: string): string =>
      text.startsWith('@') && !startsWithMacro(text) ? query.expandVariables(job.readFile(text.slice(1))) : text;
    return query.requireValue().parseWith(readQuery) ?? [];
  });
}

/** Returns an empty list for `*`. */
function listColumns(parameter: ConfigNode): ConfigNode[] {
  const columns = parameter.get('column').requireValue().getItems();
  if (columns.length === 1 && columns[0].getText()?.trim() === '*') return [];
  return columns.map((column) => column.requireValue());
}

export function listScripts(scripts: ConfigNode): ConfigNode[] {
  return scripts.getItems().filter((script) => script.getNonBlankText());
}

function buildSelectionOptions(parameter: ConfigNode, { channelCount }: JobContext): StageOptions {
  const [where, splitPk, excludeColumn] = ['where', 'splitPk', 'excludeColumn'].map((key) => parameter.get(key));
  const autoPk = parameter.get('autoPk').getBoolean();
  const columns = listColumns(parameter);
  const isSplit = channelCount > 1 && (autoPk === true || splitPk.getNonBlankText() !== undefined);
  return {
    column: columns,
    excludeColumn: columns.length === 0 ? excludeColumn.getItems() : [],
    where: where.getNonBlankText()?.replace(FULL_WIDTH_SEMICOLON, ''),
    ...(isSplit && { splitPk: splitPk.getNonBlankText() && splitPk, autoPk, channels: channelCount }),
  };
}

function warnOfTableKeys(parameter: ConfigNode): void {
  // This key is validated, and otherwise ignored.
  parameter.get('autoPk').getBoolean();
  for (const key of ['column', 'where', 'splitPk', 'excludeColumn']) {
    const node = parameter.get(key);
    if (node.getItems().some((item) => item.getNonBlankText())) node.addWarning('has no effect with querySql');
  }
}
