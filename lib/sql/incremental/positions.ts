/** The saved position of each table. Tables and shards have their own, since they have their own ids and snapshots. */
import { type FieldTypes, RESTART_REMEDY, type SavedState } from '../../pipeline/incremental/state-file.js';
import { quoteValue, UsageError } from '../../util/errors.js';
import type { CursorIdentity } from './cursor.js';
import { parseCursorValue } from './cursor-values.js';
import type { Ties } from './ties.js';

export interface Position extends CursorIdentity, Partial<Ties> {
  /** Absent until a row with a usable cursor value has been loaded. */
  maximum?: string;
}

export interface PositionFields {
  positions: Position[];
}

/** A position with its `maximum` parsed. */
export interface SavedPosition extends Partial<Ties> {
  maximum: bigint;
}

const FIELD_TYPES: FieldTypes<Position> = {
  source: 'string',
  column: 'string',
  type: 'string',
  digest: 'string',
  maximum: 'string?',
  tieCount: 'number?',
  tieDigests: 'string?',
};

export class SavedPositions {
  private readonly positionsBySource: Map<string, Position>;
  private readonly claimedSources = new Set<string>();

  constructor(private readonly state: SavedState<PositionFields>) {
    const positions = state.getList<Position>('positions', FIELD_TYPES);
    this.positionsBySource = new Map(positions.map((position) => [position.source, position]));
  }

  /** Returns the position from which `cursor` continues, if any. Throws if it was saved for other rows. */
  claim({ source, column, type, digest }: CursorIdentity): SavedPosition | undefined {
    if (this.claimedSources.has(source)) throw new UsageError(`--incremental: ${source} is given twice`);
    this.claimedSources.add(source);
    const position = this.positionsBySource.get(source);
    if (!position) return undefined;
    if (position.column !== column || position.type !== type) {
      this.reject(`the ${position.type} column ${quoteValue(position.column)}, not the ${type} ${quoteValue(column)}`);
    }
    if (position.digest !== digest) this.reject(`another --where, query, schema or time zone of ${source}`);
    if (position.maximum === undefined) return undefined;
    const maximum = parseCursorValue(position.maximum, type);
    if (maximum !== undefined) return { ...position, maximum };
    throw this.state.createDamagedError(`expected a ${type} as the maximum, got ${quoteValue(position.maximum)}`);
  }

  /**
   * Returns the positions of the tables that this run does not read. A run may add tables or omit some, but one that
   * does both has most likely been given the state of another source.
   */
  listUnclaimed(): Position[] {
    const unclaimed = [...this.positionsBySource.values()].filter(({ source }) => !this.claimedSources.has(source));
    const newSource = this.claimedSources.values().find((source) => !this.positionsBySource.has(source));
    if (unclaimed.length > 0 && newSource) this.reject(`${unclaimed[0].source}, not ${newSource}`);
    return unclaimed;
  }

  private reject(owner: string): never {
    throw new UsageError(`--state ${this.state.path} was saved for ${owner}; ${RESTART_REMEDY}`);
  }
}
