/** The file of `--state`: a JSON object with a format version, the reader's name, and the reader's own fields. */
import { hash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { CommandError, describeSystemError, UsageError } from '../../util/errors.js';
import type { Source } from '../source.js';
import type { IncrementEnd, IncrementStart } from './control-fields.js';
import type { Destination } from './destination.js';

const FORMAT = 'datax-pipes state';
const VERSION = 1;
/** A state travels in one control line, so a larger file is something else. */
const MAX_FILE_BYTES = 128 * 1024 * 1024;

export const RESTART_REMEDY = 'give another --state, or remove the file to load everything again';

export interface State {
  format: string;
  v: number;
  reader: string;
  /** Added by a writer that has a table. */
  destination?: Destination;
}

/** The type of each field of a JSON object. A `?` marks an optional field. */
export type FieldTypes<T> = Record<keyof T, `${'string' | 'number'}${'' | '?'}`>;

/** The outcome of a read, known after its last batch. */
export interface IncrementResult<Fields> {
  fields: Fields;
  repeats?: string;
}

export function isState(value: unknown): value is State {
  return (value as Partial<State> | null | undefined)?.format === FORMAT;
}

export function computeDigest(value: unknown): string {
  return hash('sha256', JSON.stringify(value)).slice(0, 32);
}

/** A function of the reader's fields alone, so that the state files of two writers of one stream are interchangeable. */
export function getRevision(state: State | undefined): string | null {
  return state ? computeDigest({ ...state, destination: undefined }) : null;
}

export function formatState(state: State): string {
  return `${JSON.stringify(state, null, 2)}\n`;
}

/** Returns undefined if the file is missing, or empty as `mktemp` leaves it. */
export function readState(path: string): State | undefined {
  let state: unknown;
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats && !stats.isFile()) throw new Error('it is not a regular file');
    if (!stats?.size) return undefined;
    if (stats.size <= MAX_FILE_BYTES) state = JSON.parse(readFileSync(path, 'utf8'));
  } catch (cause) {
    // The message of a SyntaxError quotes the file, which may be a file of secrets.
    if (!(cause instanceof SyntaxError)) {
      throw new UsageError(`cannot read --state ${path}: ${describeSystemError(cause)}`, { cause });
    }
  }
  if (!isState(state)) throw new UsageError(`--state ${path} is damaged, or is not a state file; ${RESTART_REMEDY}`);
  if (state.v !== VERSION) {
    throw new UsageError(
      `--state ${path} has format version ${JSON.stringify(state.v)}, and this release reads version ${VERSION}`,
    );
  }
  return state;
}

/** A reader's view of the state file, of which `Fields` are its own. */
export class SavedState<Fields extends object> {
  private readonly state: (State & Partial<Record<keyof Fields, unknown>>) | undefined;

  constructor(
    readonly path: string,
    private readonly readerName: string,
  ) {
    this.state = readState(path) as typeof this.state;
    if (this.state && this.state.reader !== readerName) {
      throw new UsageError(`--state ${path} belongs to ${this.state.reader}, not ${readerName}; ${RESTART_REMEDY}`);
    }
  }

  get exists(): boolean {
    return this.state !== undefined;
  }

  /** The entries of the list `key`, which is empty before the first load. */
  getList<Entry>(key: keyof Fields & string, fieldTypes: FieldTypes<Entry>): Entry[] {
    const list = this.state ? this.state[key] : [];
    const isValid = (entry: Record<string, unknown> | null): boolean =>
      Object.entries<string>(fieldTypes).every(([name, type]) =>
        entry?.[name] === undefined ? type.endsWith('?') : type.startsWith(typeof entry[name]),
      );
    if (Array.isArray(list) && list.every(isValid)) return list;
    throw this.createDamagedError(`its list of ${key} is invalid`);
  }

  createDamagedError(problem: string): CommandError {
    return new UsageError(`--state ${this.path} is damaged: ${problem}; ${RESTART_REMEDY}`);
  }

  /** Makes the stream of `source` carry the next state. `repeats` is as in `IncrementStart`. */
  attachTo(source: Source, repeats: string | undefined, getResult: () => IncrementResult<Fields>): Source {
    const incremental: IncrementStart = { base: getRevision(this.state), repeats };
    const getEndExtensions = (): Readonly<IncrementEnd> => {
      const result = getResult();
      return {
        state: { format: FORMAT, v: VERSION, reader: this.readerName, ...result.fields },
        repeats: result.repeats,
      };
    };
    return Object.assign(source, { beginExtensions: { incremental }, getEndExtensions });
  }
}
