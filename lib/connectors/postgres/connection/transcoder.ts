/**
 * A SQL_ASCII database converts no text: it stores the bytes of `client_encoding`. The driver knows only UTF-8, so
 * the messages of such a connection are transcoded in both directions, including SQL, column names and errors.
 */
import { Duplex } from 'node:stream';
import { decode, encode, encodingExists } from 'iconv-lite';
import type pg from 'pg';
import { CommandError, quoteValue, UsageError } from '../../../util/errors.js';
import { HEADER_BYTES, verifyRowLength } from './messages.js';

type ByteConverter = (text: Buffer) => Buffer;

/** The encodings that iconv-lite knows by another name. It understands WIN1252, KOI8R, SJIS and the like. */
const ICONV_NAMES: Partial<Record<string, string>> = { EUC_CN: 'gbk', UHC: 'cp949' };
/** The message types whose payload is text, with no binary field that is not zero. */
const SERVER_TEXT_MESSAGES = 'dENS';
const CLIENT_TEXT_MESSAGES = 'dQPf';
/** In a RowDescription, the numeric fields after each column name. */
const COLUMN_DESCRIPTOR_BYTES = 18;

/** Puts the converter between the driver and its socket. The connection must be idle. */
export function installTranscoder(connection: pg.Connection, encoding: string): void {
  const codec = ICONV_NAMES[encoding] ?? encoding;
  if (!encodingExists(codec)) throw new UsageError(`client_encoding ${encoding} is not supported`);
  const decodeText: ByteConverter = (bytes) => {
    const text = decode(bytes, codec);
    if (!text.includes('\ufffd')) return Buffer.from(text);
    throw new CommandError(`the database contains text that is not ${encoding}; check client_encoding`);
  };
  const encodeText: ByteConverter = (utf8) => {
    const text = utf8.toString();
    const bytes = encode(text, codec);
    if (decode(bytes, codec) === text) return bytes;
    const character = [...text].find((candidate) => decode(encode(candidate, codec), codec) !== candidate);
    throw new CommandError(
      `the character ${quoteValue(character ?? '')} does not exist in client_encoding ${encoding}`,
    );
  };
  const convertFromServer = createMessageConverter((type, payload) => {
    if (type === 'T') return convertRowDescription(payload, decodeText);
    if (type === 'D') return convertDataRow(payload, decodeText);
    return SERVER_TEXT_MESSAGES.includes(type) ? decodeText(payload) : payload;
  });
  const convertToServer = createMessageConverter((type, payload) =>
    CLIENT_TEXT_MESSAGES.includes(type) ? encodeText(payload) : payload,
  );

  const socket = connection.stream;
  const converted = new Duplex({
    read: () => void socket.resume(),
    write(chunk: Buffer, _encoding, callback) {
      try {
        socket.write(convertToServer(chunk), callback);
      } catch (error) {
        callback(error as Error);
      }
    },
    destroy(error, callback) {
      socket.destroy(error ?? undefined);
      callback(null);
    },
  });
  const [driverListener] = socket.listeners('data') as ((chunk: Buffer) => void)[];
  // `destroy` forwards each error to the socket, on which the driver listens.
  converted.on('data', driverListener).on('error', () => undefined);
  socket.off('data', driverListener).on('data', (chunk: Buffer) => {
    try {
      const messages = convertFromServer(chunk);
      if (messages.length > 0 && !converted.push(messages)) socket.pause();
    } catch (error) {
      converted.destroy(error as Error);
    }
  });
  Object.assign(connection, { stream: converted });
}

/** Returns a function that takes the next bytes of one direction, and returns the messages that they complete. */
function createMessageConverter(convertPayload: (type: string, payload: Buffer) => Buffer): ByteConverter {
  let pending: Buffer[] = [];
  let missingBytes = 0;
  return (chunk) => {
    pending.push(chunk);
    if ((missingBytes -= chunk.length) > 0) return Buffer.of();
    let input = Buffer.concat(pending);
    const output: Buffer[] = [];
    while (input.length >= HEADER_BYTES) {
      const [type, length] = [String.fromCharCode(input[0]), 1 + input.readUInt32BE(1)];
      verifyRowLength(length);
      if ((missingBytes = length - input.length) > 0) break;
      const payload = convertPayload(type, input.subarray(HEADER_BYTES, length));
      output.push(input.subarray(0, 1), encodeInt32(payload.length + 4), payload);
      input = input.subarray(length);
    }
    pending = [input];
    return Buffer.concat(output);
  };
}

function convertRowDescription(payload: Buffer, convert: ByteConverter): Buffer {
  const parts = [payload.subarray(0, 2)];
  for (let offset = 2; offset < payload.length;) {
    const nameEnd = payload.indexOf(0, offset) + 1;
    parts.push(convert(payload.subarray(offset, nameEnd)));
    offset = nameEnd + COLUMN_DESCRIPTOR_BYTES;
    parts.push(payload.subarray(nameEnd, offset));
  }
  return Buffer.concat(parts);
}

function convertDataRow(payload: Buffer, convert: ByteConverter): Buffer {
  const parts = [payload.subarray(0, 2)];
  for (let offset = 2; offset < payload.length;) {
    // The length of a null is -1.
    const length = payload.readInt32BE(offset);
    const end = offset + 4 + Math.max(0, length);
    const value = convert(payload.subarray(offset + 4, end));
    parts.push(encodeInt32(length < 0 ? length : value.length), value);
    offset = end;
  }
  return Buffer.concat(parts);
}

function encodeInt32(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(4);
  bytes.writeInt32BE(value);
  return bytes;
}
