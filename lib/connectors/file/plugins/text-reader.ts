/** The keys that every file reader has. */
import { COMPRESSIONS } from '../../../compression/codecs.js';
import type { ConfigNode } from '../../../job/config-node.js';
import type { PipelineStage } from '../../../job/plugin.js';
import { quoteValue } from '../../../util/errors.js';
import { buildSelectors } from './columns.js';
import { buildJsonReaderOptions } from './json-reader.js';

const BACKSLASH_MODE = '2';
const CODEC_ALIASES = new Map([
  ['gz', 'gzip'],
  ['bz2', 'bzip2'],
  ['hadoop-snappy', 'snappy'],
]);

function buildPicks(list: ConfigNode): { pick: string[]; hasNames: boolean } {
  let hasNames = false;
  const pick = buildSelectors(list, (column) => {
    const [index, value] = [column.get('index').getInteger(0), column.get('value').getText()];
    if (index !== undefined && value !== undefined) column.addError('has both index and value');
    if (index !== undefined) return `@${index}`;
    if (value !== undefined) return `=${value}`;
    if (column.get('jsonPath').isSet) column.get('jsonPath').addError('requires fileFormat json or jsonl');
    else if (!column.get('name').getNonBlankText()) column.addError('needs an index or a value');
    hasNames = true;
    return '';
  });
  return { pick, hasNames };
}

/** A number is a character's code, as in the vendor's list of defaults. */
function getCharacter(node: ConfigNode): string | undefined {
  if (node.kind !== 'number') return node.getText() === '' ? undefined : node.getText();
  const code = node.getInteger(0);
  return code === undefined || code > 0xffff
    ? node.addError('is not a character code; expected 0 to 65535')
    : String.fromCharCode(code);
}

function buildDialectOptions(parameter: ConfigNode, isAddax: boolean): PipelineStage['options'] {
  const config = parameter.get('csvReaderConfig');
  config.ignore('caseSensitive', 'captureRawRecord', 'forceQualifier');
  const field = parameter.get('fieldDelimiter');
  const fieldDelimiter = field.getText() ?? ',';
  if (fieldDelimiter === '') field.addError('cannot be empty');
  // DataX rejects these, and as plain text they would turn every row into one field.
  const isEscape = /^\\(?:t|u[\da-f]{4}|x[0-7][\da-f]|[01][0-7]{2})$/.test(fieldDelimiter);
  const delimiter = getCharacter(config.get('delimiter'));
  const [lineEnd, quote] = ['recordDelimiter', 'textQualifier'].map((key) => getCharacter(config.get(key)));
  const comment = getCharacter(config.get('comment')) ?? '#';
  const isMultiCharacter = !isEscape && fieldDelimiter.length > 1;
  if (parameter.get('useMultiCharDelimiter').getBoolean() === false && isMultiCharacter) {
    field.addError(`${quoteValue(fieldDelimiter)} is longer than one character, and useMultiCharDelimiter is false`);
  }
  // DataX splits such lines on the delimiter alone, without its CSV parser.
  const isPlainSplit = isMultiCharacter && parameter.get('fileFormat').getText()?.toLowerCase() === 'text';
  const useTextQualifier = config.get('useTextQualifier').getBoolean();
  const noQuotes = !(useTextQualifier ?? (!isPlainSplit || quote !== undefined)) || quote === '\0';
  return {
    delimiter: delimiter === undefined && isEscape ? fieldDelimiter : { parsed: delimiter ?? fieldDelimiter },
    lineEnd: lineEnd !== '\0' && { parsed: lineEnd },
    quote: !noQuotes && { parsed: quote ?? (useTextQualifier ? '"' : undefined) },
    noQuotes,
    backslashEscapes: config.get('escapeMode').getChoice(['1', BACKSLASH_MODE]) === BACKSLASH_MODE,
    noTrim: !(config.get('trimWhitespace').getBoolean() ?? !(isAddax || isPlainSplit)),
    comment: config.get('useComments').getBoolean() && { parsed: comment },
    keepBlankLines: config.get('skipEmptyRecords').getBoolean() === false,
    safetySwitch: config.get('safetySwitch').getBoolean() ?? (!isAddax && config.keys().length > 0),
  };
}

function buildDelimitedOptions(parameter: ConfigNode, isAddax: boolean): PipelineStage['options'] {
  const { pick, hasNames } = buildPicks(parameter.get('column'));
  const skipHeader = parameter.get('skipHeader').getBoolean();
  return {
    ...buildDialectOptions(parameter, isAddax),
    pick,
    header: hasNames,
    skipHeader: skipHeader && !hasNames,
    null: parameter.get('nullFormat'),
  };
}

/** `formatNode` is the key that names the format of the files. */
export function buildTextReaderOptions(
  parameter: ConfigNode,
  isAddax: boolean,
  formatNode = parameter.get('fileFormat'),
): PipelineStage['options'] {
  parameter.ignore('bufferSize', 'extractFromJsonLines');
  const format = formatNode.getNonBlankText()?.toLowerCase() ?? 'text';
  const isJson = format === 'json' || format === 'jsonl';
  if (isJson || format === 'parquet') {
    parameter.ignore('fieldDelimiter', 'useMultiCharDelimiter', 'csvReaderConfig', 'skipHeader');
  } else if (!/^(?:text|txt|csv)$/.test(format)) {
    formatNode.addError(`${quoteValue(format)} is not supported; expected text, csv, json, jsonl or parquet`);
  }
  if (format === 'parquet') {
    // The files declare these themselves.
    parameter.ignore('compress', 'encoding', 'nullFormat');
    return { format, pick: buildPicks(parameter.get('column')).pick, asDatax: true };
  }
  const compress = parameter.get('compress').getChoice([...COMPRESSIONS, ...CODEC_ALIASES.keys()]) ?? 'none';
  const encoding = parameter.get('encoding');
  return {
    ...(isJson ? buildJsonReaderOptions(parameter, format) : buildDelimitedOptions(parameter, isAddax)),
    // Without a BOM, Java's UTF-16 is big-endian and WHATWG's is little-endian.
    encoding: /^utf-16$/i.test(encoding.getText() ?? '') ? 'utf-16be' : encoding.getNonBlankText() && encoding,
    compress: compress !== 'none' && (CODEC_ALIASES.get(compress) ?? compress),
    asDatax: true,
  };
}
