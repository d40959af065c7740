/** A table's columns as the targets of a load, with the casts that depend on the server's catalog or locale. */
import type { FieldDef } from 'pg';
import { OPEN_BRACKET, SPACE } from '../../../bytes/ascii.js';
import { type Column, isTextual } from '../../../records/columns.js';
import type { Cast } from '../../../records/convert/casts.js';
import { InvalidValueError } from '../../../util/errors.js';
import type { Row, Session } from '../connection/session.js';
import { buildOid, quoteIdentifier } from '../dialect.js';
import { getSqlType, isMoney, type PostgresColumn, toPostgresColumn } from '../types.js';
import { type ElementFormat, toArrayLiteral } from './array-literal.js';
import { attemptQuery } from './attempt-query.js';

export interface InputColumn extends PostgresColumn {
  isGenerated: boolean;
  isIdentity: boolean;
  /** An identity column, or one whose default is the next value of a sequence. */
  isSerial: boolean;
}

interface MoneyFormat {
  scale: number;
  cast: Cast;
}

export async function describeInputColumns(session: Session, table: string): Promise<InputColumn[]> {
  const fields = await session.describe(`select * from ${table}`);
  const attributes = await session.query(
    `select to_jsonb(a) ->> 'attgenerated' <> '', attidentity <> '', pg_get_expr(adbin, adrelid) like 'nextval(%'
     from pg_attribute as a left join pg_attrdef on adrelid = attrelid and adnum = attnum
     where attrelid = ${buildOid(table)} and attnum > 0 and not attisdropped order by attnum`,
  );
  return toInputColumns(session, fields, attributes);
}

/** The columns that DDL would create for `columns`. */
export async function describeNewColumns(session: Session, columns: readonly Column[]): Promise<InputColumn[]> {
  const selectList = columns.map((column) => `null::${getSqlType(column)} as ${quoteIdentifier(column.name)}`);
  return toInputColumns(session, await session.describe(`select ${selectList.join(', ')}`), []);
}

async function toInputColumns(
  session: Session,
  fields: readonly FieldDef[],
  attributes: readonly Row[],
): Promise<InputColumn[]> {
  const money = fields.some(isMoney) ? await getMoneyFormat(session) : undefined;
  const textCasts = new Map<number, Promise<Cast | undefined>>();
  const getCast = async (field: FieldDef, { type, toServer }: PostgresColumn): Promise<Cast | undefined> => {
    if (isMoney(field)) return money!.cast;
    if (!isTextual(type)) return toServer;
    return textCasts.getOrInsertComputed(field.dataTypeID, (typeId) => createTextCast(session, typeId));
  };
  const columns: InputColumn[] = [];
  for (const [index, field] of fields.entries()) {
    const column = toPostgresColumn(field, money?.scale);
    const [isGenerated = false, isIdentity = false, usesSequence = false] = (attributes[index] ?? []).map(
      (flag) => flag === 't',
    );
    // The table's types are the user's own choice, so they may narrow a value.
    columns.push({
      ...column,
      toServer: await getCast(field, column),
      allowsPrecisionLoss: true,
      isGenerated,
      isIdentity,
      isSerial: isIdentity || usesSequence,
    });
  }
  return columns;
}

/** `lc_monetary` sets the scale and the decimal separator of `money`. Parentheses mean negative in every locale. */
async function getMoneyFormat(session: Session): Promise<MoneyFormat> {
  const [[scale, sample]] = await session.query('select scale(0::money::numeric), 1.1::numeric::money');
  const separator = /1(\D)1/.exec(sample!)?.[1] ?? '.';
  const rewrite = (text: string): string => {
    const [, sign, integer, fraction] = /^(-?)(\d+)(?:\.(\d+))?$/.exec(text) ?? [];
    if (!integer) throw new InvalidValueError(text, 'is not an amount of money such as -12.34');
    // With a scale of 0 the sample has no separator, so the fraction cannot be written.
    if (fraction && scale === '0') {
      throw new InvalidValueError(text, 'has a fraction, but money has none under this lc_monetary');
    }
    const amount = fraction ? integer + separator + fraction : integer;
    return sign ? `(${amount})` : amount;
  };
  return { scale: Number(scale), cast: { rewrite } };
}

/** The cast for a type that is sent as text: blank is null unless the type accepts it, and an array may be JSON. */
async function createTextCast(session: Session, typeId: number): Promise<Cast | undefined> {
  const [[typeName, category, elementType, delimiter]] = await session.query(
    `select format_type(type.oid, -1), type.typcategory,
            coalesce(nullif(element.typbasetype, 0), element.oid)::regtype::text, element.typdelim
     from pg_type as type left join pg_type as element on element.typarray = type.oid where type.oid = ${typeId}`,
  );
  if (category === 'S') return undefined;
  // The empty string is a valid hstore, tsvector, xml or bit varying, and may be an enum's label.
  if (elementType === null && !(await attemptQuery(session, `select ''::${typeName}`))) return undefined;
  const format = elementType === null ? undefined : await getElementFormat(session, elementType, delimiter!);
  const isEnum = category === 'E';
  return {
    fastPath({ fieldOffsets, bytes }, slot) {
      const firstByte = bytes[fieldOffsets[slot]];
      return (
        fieldOffsets[slot] < fieldOffsets[slot + 1] &&
        (isEnum || firstByte > SPACE) &&
        !(format && firstByte === OPEN_BRACKET)
      );
    },
    rewrite: (text) => (text.trim() === '' ? null : format ? toArrayLiteral(text, format) : text),
  };
}

async function getElementFormat(session: Session, type: string, delimiter: string): Promise<ElementFormat> {
  const format = { delimiter, isJson: type === 'json' || type === 'jsonb' };
  if (type === 'money') return { ...format, rewrite: (await getMoneyFormat(session)).cast.rewrite };
  return type === 'bytea' ? { ...format, rewrite: requireHexBytes } : format;
}

/** The server would store the characters of base64 text, not the bytes that it encodes. */
function requireHexBytes(text: string): string {
  if (!text.startsWith('\\x')) throw new InvalidValueError(text, 'is not a bytea array element such as \\x00ff');
  return text;
}
