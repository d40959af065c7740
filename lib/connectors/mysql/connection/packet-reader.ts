/** Splits a connection's bytes into packets, in place of the driver, which creates objects for each. */
import { ByteBuffer } from '../../../bytes/byte-buffer.js';
import { releaseChunk } from '../../../bytes/read-chunks.js';
import { Notifier } from '../../../util/concurrency.js';
import { CommandError } from '../../../util/errors.js';
import { BATCH_BYTES, MAX_RECORD_BYTES } from '../../../util/limits.js';
import { ServerError } from './errors.js';
import type { Session } from './session.js';

const COM_QUERY = 0x03;
export const COM_STMT_EXECUTE = 0x17;
export const HEADER_BYTES = 4;
/** A payload of this length continues in the next packet. */
export const MAX_PAYLOAD_BYTES = 0xff_ff_ff;
const OK_MARKER = 0x00;
const ERROR_MARKER = 0xff;

/** The header of a payload of less than 16 MiB. A command's first packet has the sequence id 0. */
export function formatHeader(payloadBytes: number, sequenceId = 0): Buffer {
  return Buffer.of(payloadBytes, payloadBytes >> 8, payloadBytes >> 16, sequenceId);
}

export function formatPacket(payload: Buffer): Buffer {
  return Buffer.concat([formatHeader(payload.length), payload]);
}

export function formatQueryPacket(sql: string): Buffer {
  return formatPacket(Buffer.concat([Buffer.of(COM_QUERY), Buffer.from(sql)]));
}

/** The size of the length-encoded integer that starts with `firstByte`. */
const getIntegerBytes = (firstByte: number): number => (firstByte < 0xfc ? 1 : [3, 4, 9][firstByte - 0xfc]);

export class PacketReader implements Disposable {
  readonly input = new ByteBuffer();
  /** The payload that `findPacket` last found. It is valid until the next `receive`. */
  start = 0;
  end = 0;
  private nextOffset = 0;
  private readonly session: Session;
  private readonly driverListeners: ((chunk: Buffer) => void)[];
  private readonly chunks: Buffer[] = [];
  private queuedBytes = 0;
  private readonly notifier = new Notifier();

  constructor(session: Session) {
    const { socket } = session;
    this.session = session;
    this.driverListeners = socket.listeners('data') as ((chunk: Buffer) => void)[];
    socket.removeAllListeners('data').on('data', (chunk: Buffer) => {
      this.chunks.push(chunk);
      if ((this.queuedBytes += chunk.length) >= BATCH_BYTES) socket.pause();
      // The chunks that are already in the kernel's buffer arrive before the immediate.
      if (this.chunks.length === 1) setImmediate(() => this.notifier.notify());
    });
    session.isStreaming = true;
  }

  /** Advances to the next payload, or returns false if it has not been received completely. */
  findPacket(): boolean {
    const { bytes, view, length } = this.input;
    const start = this.nextOffset + HEADER_BYTES;
    let next = this.nextOffset;
    for (
      let payloadBytes = MAX_PAYLOAD_BYTES;
      payloadBytes === MAX_PAYLOAD_BYTES;
      next += HEADER_BYTES + payloadBytes
    ) {
      if (next + HEADER_BYTES > length) return false;
      payloadBytes = view.getInt32(next, true) & MAX_PAYLOAD_BYTES;
      if (next + payloadBytes - start > MAX_RECORD_BYTES) {
        throw new CommandError(
          `a row is over the limit of ${MAX_RECORD_BYTES >> 20} MiB; omit or shorten its largest column`,
        );
      }
    }
    if (next > length) return false;
    this.nextOffset = next;
    let end = next;
    // Removes the header of each continuation packet.
    for (let header = start + MAX_PAYLOAD_BYTES; header < end; header += MAX_PAYLOAD_BYTES, end -= HEADER_BYTES) {
      bytes.copyWithin(header, header + HEADER_BYTES, end);
    }
    this.start = start;
    this.end = end;
    return true;
  }

  /** The current payload. Throws if it is an error. */
  getPayload(): Buffer {
    const payload = this.input.bytes.subarray(this.start, this.end);
    if (payload[0] !== ERROR_MARKER || payload.length < 3) return payload;
    throw new ServerError(payload.toString('utf8', 9), payload.toString('latin1', 4, 9), payload.readUInt16LE(1));
  }

  async readPayload(): Promise<Buffer> {
    while (!this.findPacket()) await this.receive();
    return this.getPayload();
  }

  /** Reads the response to a statement that returns no rows. */
  async readResultHeader(): Promise<{ affectedRowCount: number; warningCount: number }> {
    const payload = await this.readPayload();
    const countBytes = getIntegerBytes(payload[1]);
    // The last inserted id and the status flags come between the two counts.
    const warningOffset = 1 + countBytes + getIntegerBytes(payload[1 + countBytes]) + 2;
    if (payload[0] !== OK_MARKER || !(warningOffset + 2 <= payload.length)) {
      throw new CommandError(`${this.session.label} sent an unexpected packet instead of the result of a statement`);
    }
    const affectedRowCount = countBytes === 1 ? payload[1] : payload.readUIntLE(2, Math.min(countBytes - 1, 6));
    return { affectedRowCount, warningCount: payload.readUInt16LE(warningOffset) };
  }

  /** Waits for more bytes. */
  async receive(): Promise<void> {
    const { input, chunks, session } = this;
    while (chunks.length === 0) await session.waitFor(this.notifier.wait());
    if (this.nextOffset > 0) input.bytes.copyWithin(0, this.nextOffset, input.length);
    input.length -= this.nextOffset;
    this.nextOffset = this.queuedBytes = 0;
    for (const chunk of chunks.splice(0)) {
      input.append(chunk);
      releaseChunk(chunk);
    }
    session.socket.resume();
  }

  /** Returns the socket to the driver, if `session.isStreaming` has been cleared after the last packet. */
  [Symbol.dispose](): void {
    const { socket, isStreaming } = this.session;
    if (isStreaming) return;
    socket.removeAllListeners('data');
    for (const listener of this.driverListeners) socket.on('data', listener);
  }
}
