// The benchmark's data. A dataset is a PostgreSQL table, with the setup steps that create it and its copies in files.
import { quoteShellWord } from '../support/shell.js';
import { buildCopy, buildDigestCommand, buildPsql } from './peers.js';

/** At any row count, the events span 29 days. */
const EVENTS_SPAN_MS = 2_468_000_000;
const EVENT_TYPES = 'id:long,amount:decimal(12,2),score:double,is_new:bool,created_at:timestamp';
/** The columns as text output has them. */
const EVENT_COLUMNS = 'id, user_name, event, amount, score, is_new::text, created_at, note';
export const EVENT_NAMES = ['id', 'user_name', 'event', 'amount', 'score', 'is_new', 'created_at', 'note'];
export const EVENT_HIVE_COLUMNS = 'bigint string string decimal(12,2) double boolean timestamp string'
  .split(' ')
  .map((type, index) => ({ name: EVENT_NAMES[index], type }));

/** Eight columns of the usual types, about 110 bytes a row. */
const selectEvents = (rowCount) => `
  select n::bigint as id,
         'user_' || abs(hashint4(n) % 1000000) as user_name,
         (array['login', 'pay', 'level_up', 'logout', '商店购买'])[n % 5 + 1] as event,
         (abs(hashint4(-n) % 16000000) * 0.01)::numeric(12, 2) as amount,
         abs(hashint8(n * 3::bigint) % 65000)::float8 / 7 as score,
         n % 3 = 0 as is_new,
         timestamp '2026-01-01' + interval '${Math.ceil(EVENTS_SPAN_MS / rowCount)} ms' * n as created_at,
         case when n % 11 = 0 then null when n % 7 = 0 then 'said "hi", left' else md5(n::text) end as note
  from generate_series(1, ${rowCount}) as n`;

const joinNumbered = (count, format) => Array.from({ length: count }, (_, index) => format(index)).join();

/** The columns beside `id`, and their types. With 1/`divisor` of the rows, each has about a quarter of the bytes. */
const SHAPES = {
  '200 columns': {
    divisor: 40,
    select: joinNumbered(199, (index) => `(id + ${index}) % 9973 as c${index}`),
    types: joinNumbered(199, (index) => `c${index}:long`),
  },
  '1 MB values': { divisor: 40_000, select: 'repeat(md5(id::text), 32000) as body', types: 'body:string' },
  'mostly CJK': {
    divisor: 4,
    select: "repeat(chr(19968 + id % 20000) || '数据仓库', 6) as body",
    types: 'body:string',
  },
  'mostly null': {
    divisor: 4,
    select: joinNumbered(30, (index) => `case when id % 30 = ${index} then id end as c${index}`),
    types: joinNumbered(30, (index) => `c${index}:long`),
  },
  'nested JSON': {
    divisor: 10,
    select: `(repeat('{"key":[1,', 20) || id || repeat(']}', 20))::json as body`,
    types: 'body:json',
  },
};

/** `suffix` ends the name of each path that uses the dataset. */
function createDataset(name, { suffix, rowCount, query, types, columns = '*' }) {
  const table = [buildPsql(`create table ${name} as ${query}`), buildPsql(`vacuum analyze ${name}`)];
  const selectText = (where = 'true') => `select ${columns} from ${name} where ${where} order by id`;
  const frame = [table, `pg-read --table ${name} > ${name}.frame`];
  const buildCsvCopy = (options = '') => buildCopy(selectText(), `(format csv, header, null '\\N' ${options})`);
  return {
    name,
    suffix,
    rowCount,
    selectText,
    buildCsvCopy,
    csvOptions: `--header --columns ${quoteShellWord(types)}`,
    expected: buildDigestCommand(selectText()),
    table,
    frame,
    csv: [table, `${buildCsvCopy()} > ${name}.csv`],
    jsonl: [frame, `sed '1d;$d' ${name}.frame > ${name}.jsonl`],
  };
}

/** `events` has all the rows, and `sample` a tenth of them, for the paths that a server makes slow. */
export function createDatasets(totalRowCount) {
  function createEvents(name, suffix, rowCount) {
    return createDataset(name, {
      suffix,
      rowCount,
      query: selectEvents(rowCount),
      types: EVENT_TYPES,
      columns: EVENT_COLUMNS,
    });
  }
  const shapes = Object.entries(SHAPES).map(([label, { divisor, select, types }], index) => {
    const rowCount = Math.ceil(totalRowCount / divisor);
    const query = `select id, ${select} from generate_series(1, ${rowCount}) as id`;
    const suffix = `, ${label} (1/${divisor})`;
    return createDataset(`shape_${index}`, { suffix, rowCount, query, types: `id:long,${types}` });
  });
  return {
    events: createEvents('events', '', totalRowCount),
    sample: createEvents('sample', ' (1/10)', Math.ceil(totalRowCount / 10)),
    shapes,
  };
}
