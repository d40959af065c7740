import type { ConfigNode } from '../../job/config-node.js';
import { formatOptionValue, type OptionValue, type PipelineStage, type Plugin } from '../../job/plugin.js';
import { type ColumnEntry, formatColumnEntries } from '../../records/column-list.js';
import { splitTypeArgument } from '../../records/column-tokens.js';
import { formatServerAddress, parseServerAddress } from './address.js';
import { toDeclaredColumn } from './declared-columns.js';
import { extractSingleStatement, isQuery } from './sql.js';

const RUN_SEPARATELY = 'run the statement in a separate step';
/**
 * Every key in the vendor's documentation is supported. The plugins' source is not public, so the keys by which other
 * JDBC plugins select a server, a user or rows are rejected too, rather than assumed to have no effect.
 */
const CONNECTION_KEYS = {
  connection: 'give server as host:port',
  jdbcUrl: 'give server as host:port',
  username: 'set AE_USER',
  password: 'set AE_PASSWORD',
};

/** If the job names no server, the command uses AE_SERVER, as the vendor's plugin uses the cluster's configuration. */
function getServerOption(parameter: ConfigNode): OptionValue {
  return parameter.get('server').parseWith((text) => formatServerAddress(parseServerAddress(text.trim())));
}

function parseColumnNode(column: ConfigNode): ColumnEntry[] {
  const name = column.get('name').requireValue().getText() ?? '';
  const entry = column
    .get('type')
    .requireValue()
    .parseWith((text) => {
      const parsed = { name, ...splitTypeArgument(text) };
      toDeclaredColumn(parsed);
      return parsed;
    });
  return entry ? [entry] : [];
}

const getOptionText = ({ options }: PipelineStage, key: string): string | undefined =>
  formatOptionValue([options[key]].flat()[0]);

const aeReader: Plugin = {
  buildStage(parameter) {
    parameter.rejectUnsupported({ ...CONNECTION_KEYS, where: 'put the condition in querySql' });
    const querySql = parameter.get('querySql').requireValue();
    const [first, ...others] = querySql.getItems();
    if (others.length > 0) querySql.addError('contains several queries; give each a content entry');
    return {
      command: 'ae-read',
      options: { server: getServerOption(parameter), sql: first?.parseWith(extractSingleStatement) },
    };
  },
};

const aeTableWriter: Plugin = {
  buildStage(parameter) {
    parameter.rejectUnsupported({ ...CONNECTION_KEYS, preSql: RUN_SEPARATELY, postSql: RUN_SEPARATELY });
    const entries = parameter.get('column').requireValue().getItems().flatMap(parseColumnNode);
    return {
      command: 'ae-table-write',
      options: {
        server: getServerOption(parameter),
        appid: parameter.get('appid').requireValue(),
        table: parameter.get('table').requireValue(),
        comment: parameter.get('tableDesc').getNonBlankText(),
        partition: parameter.get('partitionValue').requireValue(),
        mode: parameter.get('writeMode').requireValue().getChoice(['append', 'overwrite']),
        columns: entries.length > 0 && formatColumnEntries(entries),
        byPosition: true,
        asDatax: true,
      },
    };
  },

  mergeWithReader(reader, writer, { toleratesErrors }) {
    const sql = getOptionText(reader, 'sql');
    const isSameServer =
      reader.command === 'ae-read' && getOptionText(reader, 'server') === getOptionText(writer, 'server');
    // A query on the server cannot skip a bad row.
    if (!isSameServer || !sql || !isQuery(sql) || toleratesErrors) return undefined;
    return { ...writer, options: { ...writer.options, fromSql: sql } };
  },
};

export const readers = { 'ta-custom-reader': aeReader };
export const writers = { 'ta-custom-table-writer': aeTableWriter };
