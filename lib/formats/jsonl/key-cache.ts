import { BytePattern } from '../../bytes/byte-pattern.js';
import { hashBytes } from '../../bytes/hash.js';
import { JsonError } from '../../bytes/json.js';
import { MAX_COLUMNS } from '../../util/limits.js';
import { NO_COLUMN } from './selection.js';

/** Bounds the memory for records whose keys are data, such as ids. Further keys are parsed at each occurrence. */
const MAX_CACHED_KEYS = 2 * MAX_COLUMNS;
const MAX_CACHED_KEY_BYTES = 1024;

export interface PathStates<State> {
  /** The state of the member `key` of the objects whose state is `parent`. */
  getChildState(parent: State, key: string): State;
  /** Whether the members of an object at this path are visited too, before the object itself. */
  isExpanded(state: State): boolean;
  /** The column that receives the path's plain values, or `NO_COLUMN`. */
  getColumn(state: State): number;
}

/** One byte representation of a key, with its colon and the whitespace around them, in the objects at one path. */
export class KeyNode<State> {
  /** The member that last followed this one. */
  next: KeyNode<State> | undefined = undefined;
  /** The member that last came first in this member's value. */
  first: KeyNode<State> | undefined = undefined;
  /** By the hash of their bytes. */
  children: Map<number, KeyNode<State>> | undefined = undefined;
  plainKinds = 0;
  column = NO_COLUMN;
  isExpanded = false;

  constructor(
    readonly state: State,
    readonly pattern: BytePattern,
  ) {}
}

/** The keys seen so far, each linked to the one that is likely to come next. */
export class KeyCache<State> {
  readonly root: KeyNode<State>;
  private keyCount = 0;

  constructor(
    private readonly states: PathStates<State>,
    rootState: State,
  ) {
    this.root = new KeyNode(rootState, new BytePattern(new DataView(new ArrayBuffer(8)), 0, 0));
  }

  /** The node of the valid key and colon from `start` to `end`, which is then expected after `previous`. */
  getNode(
    parent: KeyNode<State>,
    previous: KeyNode<State> | undefined,
    view: DataView,
    start: number,
    end: number,
  ): KeyNode<State> {
    const hash = hashBytes(view, start, end);
    let node = parent.children?.get(hash);
    if (node === undefined || !node.pattern.isAt(view, start)) {
      node = this.createNode(parent, view, start, end);
      if (this.keyCount >= MAX_CACHED_KEYS || end - start > MAX_CACHED_KEY_BYTES) return node;
      this.keyCount++;
      (parent.children ??= new Map()).set(hash, node);
    }
    if (previous) previous.next = node;
    else parent.first = node;
    return node;
  }

  private createNode(parent: KeyNode<State>, view: DataView, start: number, end: number): KeyNode<State> {
    const { states } = this;
    const token = Buffer.from(view.buffer, start, end - start).toString();
    const key = JSON.parse(token.slice(0, token.lastIndexOf(':'))) as string;
    if (!key.isWellFormed()) throw new JsonError('a key contains half of a surrogate pair');
    const state = states.getChildState(parent.state, key);
    const node = new KeyNode(state, new BytePattern(view, start, end));
    node.column = states.getColumn(state);
    node.isExpanded = states.isExpanded(state);
    return node;
  }
}
