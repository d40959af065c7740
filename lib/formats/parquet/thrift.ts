/** Thrift's compact protocol, for editing a footer. Fields stay encoded until they are read, and unknown ones are kept. */

const TYPE = { true: 1, false: 2, i8: 3, i32: 5, i64: 6, double: 7, binary: 8, list: 9, set: 10, map: 11, struct: 12 };
const MAX_DEPTH = 64;
const LONG_LIST_MARKER = 15;

export class ThriftError extends Error {}

class ThriftReader {
  offset = 0;

  constructor(private readonly bytes: Buffer) {}

  readByte(): number {
    if (this.offset >= this.bytes.length) throw new ThriftError('a structure is truncated');
    return this.bytes[this.offset++];
  }

  readVarint(): number {
    for (let value = 0, factor = 1; factor < 2 ** 64; factor *= 128) {
      const byte = this.readByte();
      value += (byte & 0x7f) * factor;
      if (byte < 0x80) return value;
    }
    throw new ThriftError('an integer has more than 64 bits');
  }

  readSigned(): number {
    const value = this.readVarint();
    return value % 2 === 0 ? value / 2 : -(value + 1) / 2;
  }

  readListHeader(): { type: number; count: number } {
    const header = this.readByte();
    return { type: header & 0x0f, count: header >> 4 === LONG_LIST_MARKER ? this.readVarint() : header >> 4 };
  }

  readEncodedValue(type: number): Buffer {
    const start = this.offset;
    this.skipValue(type, 0);
    return this.bytes.subarray(start, this.offset);
  }

  private skipValue(type: number, depth: number): void {
    if (depth > MAX_DEPTH) throw new ThriftError(`structures are nested deeper than ${MAX_DEPTH} levels`);
    if (type === TYPE.true || type === TYPE.false) return;
    if (type === TYPE.i8) this.readByte();
    else if (type > TYPE.i8 && type <= TYPE.i64) this.readVarint();
    else if (type === TYPE.double || type === TYPE.binary) {
      const byteCount = type === TYPE.double ? 8 : this.readVarint();
      this.offset += byteCount;
      if (!(this.offset <= this.bytes.length)) throw new ThriftError('a value is truncated');
    } else if (type === TYPE.list || type === TYPE.set) {
      const list = this.readListHeader();
      // In a list, a boolean takes one byte.
      const itemType = list.type === TYPE.true || list.type === TYPE.false ? TYPE.i8 : list.type;
      for (let index = 0; index < list.count; index++) this.skipValue(itemType, depth + 1);
    } else if (type === TYPE.struct) {
      for (let header; (header = this.readByte()) !== 0;) {
        if (header >> 4 === 0) this.readVarint();
        this.skipValue(header & 0x0f, depth + 1);
      }
    } else throw new ThriftError(`unexpected field type ${type}`);
  }
}

export function encodeVarint(value: number): number[] {
  const bytes = [];
  let rest = value;
  for (; rest >= 0x80; rest = Math.floor(rest / 128)) bytes.push((rest % 128) | 0x80);
  return [...bytes, rest];
}

function encodeBinary(content: Buffer | string): Buffer {
  return Buffer.concat([Buffer.from(encodeVarint(Buffer.byteLength(content))), Buffer.from(content)]);
}

const encodeInteger = (value: number): Buffer => Buffer.from(encodeVarint(2 * value));

export class ThriftStruct {
  private readonly fields = new Map<number, { type: number; bytes: Buffer }>();

  static decode(bytes: Buffer): ThriftStruct {
    const struct = new ThriftStruct();
    const reader = new ThriftReader(bytes);
    for (let id = 0, header; (header = reader.readByte()) !== 0;) {
      id = header >> 4 === 0 ? reader.readSigned() : id + (header >> 4);
      const type = header & 0x0f;
      struct.fields.set(id, { type, bytes: reader.readEncodedValue(type) });
    }
    return struct;
  }

  encode(): Buffer {
    const parts: Buffer[] = [];
    let previousId = 0;
    for (const [id, { type, bytes }] of [...this.fields].sort(([a], [b]) => a - b)) {
      const delta = id - previousId;
      parts.push(Buffer.from(delta > 0 && delta < 16 ? [(delta << 4) | type] : [type, ...encodeVarint(2 * id)]), bytes);
      previousId = id;
    }
    return Buffer.concat([...parts, Buffer.of(0)]);
  }

  has(id: number): boolean {
    return this.fields.has(id);
  }

  /** The id of the one field that a union has. */
  getUnionId(): number | undefined {
    return this.fields.keys().next().value;
  }

  getBoolean(id: number): boolean {
    return this.fields.get(id)?.type === TYPE.true;
  }

  getInteger(id: number): number | undefined {
    const field = this.fields.get(id);
    if (!field) return undefined;
    if (field.type < TYPE.i8 || field.type > TYPE.i64) throw new ThriftError(`field ${id} is not an integer`);
    return field.type === TYPE.i8 ? field.bytes[0] : new ThriftReader(field.bytes).readSigned();
  }

  /** A required size, offset or number of items. */
  getCount(id: number): number {
    const value = this.getInteger(id);
    if (Number.isSafeInteger(value) && value! >= 0) return value!;
    throw new ThriftError(`field ${id} is ${value ?? 'missing'}, expected a count`);
  }

  getString(id: number): string {
    const bytes = this.getRequired(id, TYPE.binary);
    return bytes.toString('utf8', bytes.length - new ThriftReader(bytes).readVarint());
  }

  getStruct(id: number): ThriftStruct {
    return ThriftStruct.decode(this.getRequired(id, TYPE.struct));
  }

  /** The items of a list of structures, still encoded. */
  getStructList(id: number): Buffer[] {
    const reader = new ThriftReader(this.getRequired(id, TYPE.list));
    const { type, count } = reader.readListHeader();
    if (count > 0 && type !== TYPE.struct) throw new ThriftError(`field ${id} is not a list of structures`);
    return Array.from({ length: count }, () => reader.readEncodedValue(TYPE.struct));
  }

  remove(...ids: number[]): this {
    for (const id of ids) this.fields.delete(id);
    return this;
  }

  setBoolean(id: number, value: boolean): this {
    return this.set(id, value ? TYPE.true : TYPE.false, Buffer.alloc(0));
  }

  /** `value` must not be negative. */
  setInteger(id: number, type: 'i32' | 'i64', value: number): this {
    return this.set(id, TYPE[type], encodeInteger(value));
  }

  setByte(id: number, value: number): this {
    return this.set(id, TYPE.i8, Buffer.of(value));
  }

  setBinary(id: number, content: Buffer | string): this {
    return this.set(id, TYPE.binary, encodeBinary(content));
  }

  setStruct(id: number, struct: ThriftStruct): this {
    return this.set(id, TYPE.struct, struct.encode());
  }

  setStructList(id: number, items: readonly Buffer[]): this {
    return this.setList(id, TYPE.struct, items);
  }

  setStringList(id: number, texts: readonly string[]): this {
    return this.setList(id, TYPE.binary, texts.map(encodeBinary));
  }

  setIntegerList(id: number, values: readonly number[]): this {
    return this.setList(id, TYPE.i32, values.map(encodeInteger));
  }

  private setList(id: number, type: number, items: readonly Buffer[]): this {
    const count = items.length;
    const header =
      count < LONG_LIST_MARKER ? [(count << 4) | type] : [(LONG_LIST_MARKER << 4) | type, ...encodeVarint(count)];
    return this.set(id, TYPE.list, Buffer.concat([Buffer.from(header), ...items]));
  }

  private set(id: number, type: number, bytes: Buffer): this {
    this.fields.set(id, { type, bytes });
    return this;
  }

  private getRequired(id: number, type: number): Buffer {
    const field = this.fields.get(id);
    if (field?.type !== type) throw new ThriftError(`required field ${id} is missing`);
    return field.bytes;
  }
}
