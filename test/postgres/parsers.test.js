import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import t from 'tap';
import { formatConnectionUrl, parseConnectionUrl, urlType } from '#lib/connectors/postgres/connection/config.js';
import { MessageAssembler } from '#lib/connectors/postgres/connection/messages.js';
import { CopyTextEncoder, splitCopyText } from '#lib/connectors/postgres/copy-text.js';
import { DIALECT, tokenizer } from '#lib/connectors/postgres/dialect.js';
import { CopyMessages } from '#lib/connectors/postgres/read/copy-messages.js';
import { DataRows } from '#lib/connectors/postgres/read/data-rows.js';
import { Batch, NULL } from '#lib/records/batch.js';
import { createShardType } from '#lib/sql/shards.js';
import { expandTables } from '#lib/sql/table-list.js';
import { CommandError, UsageError } from '#lib/util/errors.js';
import { assertProperty, chunkSizes, edgeCaseString } from '../support/property.js';
import { splitIntoChunks } from '../support/records.js';

function encodeMessage(type, body) {
  const header = Buffer.from(`${type}....`);
  header.writeInt32BE(body.length + 4, 1);
  return Buffer.concat([header, body]);
}

t.test('rows round-trip through COPY messages at any chunk boundaries', (t) => {
  const rows = fc.array(fc.tuple(fc.tuple(fc.option(edgeCaseString), fc.option(edgeCaseString)), fc.nat(5)));
  return assertProperty(
    t,
    [rows, fc.array(fc.integer({ min: 1, max: 300 }), { minLength: 1 })],
    async (entries, sizes) => {
      const batch = new Batch(2);
      for (const [row] of entries) batch.addValues(row);
      const notice = encodeMessage('N', Buffer.from('dd\n'));
      const sent = entries.flatMap(([, variant], row) => {
        const line = new CopyTextEncoder().encode(batch, row, row + 1);
        const parts = variant === 1 ? [line.subarray(0, 1), line.subarray(1)] : [line];
        return [...(variant === 0 ? [notice] : []), ...parts.map((part) => encodeMessage('d', part))];
      });
      const ending = Buffer.concat([encodeMessage('c', Buffer.of()), encodeMessage('C', Buffer.from('COPY 1\0'))]);
      const messages = new CopyMessages(2);
      const [read, rest] = [[], []];
      for await (const chunk of splitIntoChunks(Buffer.concat([...sent, ending]), sizes)) {
        const remainder = rest.length > 0 ? chunk : messages.addChunk(chunk);
        if (remainder) rest.push(remainder);
        if (!remainder && chunk.length % 2 === 0) continue;
        const taken = messages.takeBatch();
        for (let row = 0; row < taken.rowCount; row++) read.push(taken.getValues(row));
      }
      assert.deepEqual(Buffer.concat(rest), ending);
      assert.deepEqual(
        read,
        entries.map(([row]) => row),
      );
    },
    1000,
  );
});

t.test('COPY text with a wrong field count is rejected', async (t) => {
  for (const text of ['a\n', 'a\tb\tc\n', 'a\tb', 'a\t\\']) {
    const batch = new Batch(2);
    batch.reset(Buffer.from(text));
    t.throws(() => splitCopyText(batch), /2 fields/);
  }
});

t.test('a COPY row over 64 MiB is rejected at its header', async (t) => {
  t.throws(() => new CopyMessages(2).addChunk(Buffer.from('d\x05\0\0\0')), /limit of 64 MiB/);
});

t.test('any bytes in a COPY give rows with valid field offsets or a CommandError', (t) => {
  const body = fc.string({ unit: fc.constantFrom(...'a\t\t\n\\N\0中'), maxLength: 8 }).map((text) => Buffer.from(text));
  const piece = fc.oneof(
    { weight: 9, arbitrary: body.map((bytes) => encodeMessage('d', bytes)) },
    { weight: 1, arbitrary: fc.uint8Array({ maxLength: 8 }) },
  );
  const checkRows = async (pieces, sizes) => {
    const messages = new CopyMessages(2);
    try {
      for await (const chunk of splitIntoChunks(Buffer.concat(pieces), sizes)) if (messages.addChunk(chunk)) break;
      const { fieldOffsets, rowCount, length } = messages.takeBatch();
      for (let slot = 0; slot < 4 * rowCount; slot += 2) {
        assert.ok(
          fieldOffsets[slot] === NULL ||
            (fieldOffsets[slot] <= fieldOffsets[slot + 1] && fieldOffsets[slot + 1] < length),
        );
      }
    } catch (error) {
      if (!(error instanceof CommandError)) throw error;
    }
  };
  return assertProperty(t, [fc.array(piece), chunkSizes], checkRows, 2000);
});

function encodeDataRow(values) {
  const fields = values.map((value) => {
    const field = Buffer.from(`....${value ?? ''}`);
    field.writeInt32BE(value === null ? -1 : field.length - 4);
    return field;
  });
  return encodeMessage('D', Buffer.concat([Buffer.of(0, values.length), ...fields]));
}

t.test('DataRow messages become the same rows at any chunk boundaries, and other messages are passed on', (t) => {
  const value = fc.option(fc.oneof(edgeCaseString, fc.constant('x'.repeat(200))));
  const message = fc.oneof(fc.tuple(value, value), fc.uint8Array({ maxLength: 200 }));
  return assertProperty(t, [fc.array(message), chunkSizes], async (contents, sizes) => {
    const encode = (content) => (Array.isArray(content) ? encodeDataRow(content) : encodeMessage('N', content));
    const [assembler, dataRows] = [new MessageAssembler(), new DataRows(2)];
    const [rows, otherMessages] = [[], []];
    const addMessages = (messages) => dataRows.addMessages(messages, (other) => otherMessages.push(Buffer.from(other)));
    for await (const chunk of splitIntoChunks(Buffer.concat(contents.map(encode)), sizes)) {
      assembler.addChunk(chunk, addMessages);
    }
    const batch = dataRows.takeBatch();
    for (let row = 0; row < batch.rowCount; row++) rows.push(batch.getValues(row));
    assert.deepEqual(rows, contents.filter(Array.isArray));
    assert.deepEqual(otherMessages, contents.filter((content) => !Array.isArray(content)).map(encode));
  });
});

t.test('a DataRow with a wrong field count, a wrong length or invalid UTF-8 is rejected', async (t) => {
  const readRow = (message) => () => {
    const dataRows = new DataRows(2);
    dataRows.addMessages(message, assert.fail);
    dataRows.takeBatch();
  };
  const withByte = (offset, byte) => encodeDataRow(['a', 'b']).fill(byte, offset, offset + 1);
  for (const message of [encodeDataRow(['a']), encodeDataRow(['a', 'b', 'c']), withByte(7, 0x7f), withByte(10, 6)]) {
    t.throws(readRow(message), /malformed row; expected 2 fields/);
  }
  t.throws(readRow(withByte(11, 0xff)), /not valid UTF-8/);
});

t.test('an oversized message is rejected at its header, at any chunk boundaries', (t) => {
  const bodies = fc.array(fc.uint8Array({ maxLength: 20 }));
  return assertProperty(t, [bodies, chunkSizes], async (payloads, sizes) => {
    const assembler = new MessageAssembler();
    const assembled = [];
    const addChunk = (chunk) => assembler.addChunk(chunk, (messages) => assembled.push(Buffer.from(messages)));
    const bytes = Buffer.concat([...payloads.map((payload) => encodeMessage('D', payload)), Buffer.from('D\x05\0\0')]);
    for await (const chunk of splitIntoChunks(bytes, sizes)) addChunk(chunk);
    assert.deepEqual(Buffer.concat([...assembled, assembler.getRemainder()]), bytes);
    assert.throws(() => addChunk(Buffer.of(0)), /limit of 64 MiB/);
  });
});

t.test('JDBC URLs, libpq URLs and keyword strings are parsed', async (t) => {
  t.strictSame(parseConnectionUrl('jdbc:postgresql://db/shop?ssl=true&prepareThreshold=0&user=a+b&novel=1'), {
    host: 'db',
    port: '5432',
    dbname: 'shop',
    user: 'a b',
    sslmode: 'verify-full',
    unknown: ['novel'],
  });
  t.hasStrict(parseConnectionUrl('jdbc:postgresql://db/shop?ssl=true&sslmode=require'), { sslmode: 'require' });
  t.hasStrict(parseConnectionUrl('jdbc:postgresql:shop'), { host: 'localhost', dbname: 'shop' });
  t.hasStrict(parseConnectionUrl('postgres://u:p%2F@ss+@[::1]:1,b/d'), {
    user: 'u',
    password: 'p/@ss+',
    host: '::1,b',
    port: '1,5432',
  });
  t.strictSame(parseConnectionUrl('postgresql:///d?host=/tmp'), { host: '/tmp', dbname: 'd', unknown: [] });
  t.hasStrict(parseConnectionUrl("host=h password='a \\' b' port=1"), { host: 'h', password: "a ' b", port: '1' });
});

t.test('an invalid URL, parameter name or parameter value is rejected', async (t) => {
  t.throws(() => parseConnectionUrl('jdbc:mysql://h/d'), /invalid connection URL/);
  t.throws(() => parseConnectionUrl('postgresql://h/d?sslMode=require'), /did you mean sslmode/);
  t.throws(() => parseConnectionUrl('postgresql://h/d?sslmode=yes'), /sslmode: expected one of .*, got "yes"/);
});

t.test('a connection config round-trips through its URL, without its password', (t) => {
  const text = edgeCaseString.filter((value) => value !== '' && !value.includes('@['));
  return assertProperty(
    t,
    [fc.record({ user: text, dbname: text, options: text, password: text })],
    ({ password, ...rest }) => {
      const config = { host: 'h', port: '1', unknown: [], ...rest };
      assert.deepEqual(parseConnectionUrl(formatConnectionUrl({ ...config, password })), config);
    },
  );
});

t.test('a shard round-trips through the value of --shard', (t) => {
  const { parse, format } = createShardType(DIALECT, urlType);
  const tables = fc.array(fc.constantFrom('a', 's.b', '"c,[1-2]"', '(select 1, 2) as d'));
  return assertProperty(t, [tables, fc.array(edgeCaseString)], (tables, queries) => {
    if (tables.length + queries.length === 0) return;
    const shard = { configs: [{ host: 'h', port: '1', dbname: 'd', unknown: [] }], tables, queries };
    assert.deepEqual(parse(format(shard)), shard);
  });
});

t.test('a shard with an unknown key or with nothing to read is rejected', async (t) => {
  const { parse } = createShardType(DIALECT, urlType);
  for (const fields of [{ tables: ['t'] }, { table: ['t'], where: 'n > 0' }, { table: [], sql: [] }]) {
    t.throws(() => parse(JSON.stringify({ url: ['postgresql://h/d'], ...fields })), /^invalid shard/);
  }
});

t.test('any URL is parsed or rejected, and no error quotes its password', (t) => {
  const pieces = fc.array(fc.oneof(fc.constantFrom(...':/@?&=%,[]', 'ssl', '5432'), edgeCaseString), { maxLength: 6 });
  return assertProperty(
    t,
    [pieces, pieces],
    (inside, after) => {
      try {
        parseConnectionUrl(`jdbc:postgresql://u:${inside.join('')}hunter2@h/d${after.join('')}`);
      } catch (error) {
        assert.ok(error instanceof UsageError, error);
        assert.doesNotMatch(error.message, /hunter2/);
      }
    },
    3000,
  );
});

t.test('SQL is split only outside quotes, comments and brackets', async (t) => {
  const statement = `select ';', "a;", E'\\';', $x$ ; $$ $x$ /* ; /* ; */ ; */, 1`;
  t.strictSame(tokenizer.splitSql(`-- one;\nset a = 1;; ${statement}; -- done`, ';'), ['set a = 1', statement]);
  t.strictSame(tokenizer.splitSql("a, power(2, 3), array[1,2], ','", ','), ['a', 'power(2, 3)', 'array[1,2]', "','"]);
});

t.test('a BEGIN ATOMIC body is part of one statement', async (t) => {
  const definition = 'create function f() returns int begin atomic select case when true then 1 end; select 2; end';
  t.strictSame(tokenizer.splitSql(`${definition}; select f()`, ';'), [definition, 'select f()']);
});

t.test('table lists and ranges are expanded', async (t) => {
  t.strictSame(expandTables(DIALECT, 'a, s.t[09-11]_x, u[10-9], "v,[1-2]"'), [
    'a',
    's.t09_x',
    's.t10_x',
    's.t11_x',
    'u9',
    'u10',
    '"v,[1-2]"',
  ]);
  t.throws(() => expandTables(DIALECT, 't[0-99999999]'), /limit/);
});
