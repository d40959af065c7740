/** Walks the members of records. Most records repeat the key order of the last, so a key is compared before it is parsed. */
import { CLOSE_BRACE, COMMA, LF, LOWER_E, MINUS, NINE, OPEN_BRACE, POINT, QUOTE, ZERO } from '../../bytes/ascii.js';
import { FALS_WORD, NULL_OFFSET, NULL_WORD, TRUE_WORD } from '../../bytes/constants.js';
import { findSpecialByte } from '../../bytes/json.js';
import {
  BOOLEAN_KIND,
  FRACTION_KIND,
  INTEGER_KIND,
  LONG_NUMBER_KIND,
  NULL_KIND,
  OBJECT_KIND,
  STRING_KIND,
} from '../../bytes/json-kinds.js';
import { createSyntaxError, JsonScanner, skipDigits } from '../../bytes/json-scanner.js';
import { EXACT_DIGITS } from '../../records/convert/exact-double.js';
import { KeyCache, type KeyNode, type PathStates } from './key-cache.js';

/** `State` is what the visitor keeps for each path. */
export interface MemberVisitor<State> extends PathStates<State> {
  /** Receives a valid value, which the scanner's `kind` and `hasEscapes` describe. */
  visitValue(state: State, start: number, end: number): void;
  /**
   * The kinds of scalar that need no further visit. For a path with a column, the scanner stores their offsets itself:
   * a string without its quotes, and a null with an end offset only.
   */
  getPlainKinds(state: State): number;
}

export class ObjectScanner<State> extends JsonScanner {
  /** The row that receives plain values. A field that is not yet set has `NULL_OFFSET` as its end. */
  fieldOffsets: Int32Array = new Int32Array();
  firstSlot = 0;
  /** It is subtracted from each offset that is stored. */
  baseOffset = 0;
  private keys: KeyCache<State>;

  constructor(
    private readonly visitor: MemberVisitor<State>,
    rootState: State,
  ) {
    super();
    this.keys = new KeyCache(visitor, rootState);
  }

  /** In line mode, a line feed ends a record. */
  setLineMode(isLineMode: boolean): void {
    // A key that was cached in a document may include a line feed.
    if (isLineMode !== this.endsAtLineFeed) this.keys = new KeyCache(this.visitor, this.keys.root.state);
    this.endsAtLineFeed = isLineMode;
  }

  /** Visits the members of a record. Throws a `JsonError` if it is not one JSON object. */
  scanRecord(start: number, end: number): void {
    this.scanText(start, end, this.scanRoot);
  }

  /** Visits the members of a line that starts with a brace, and returns the offset of its line feed. */
  scanLine(start: number): number {
    const { bytes } = this;
    let end = this.scanMembers(this.keys.root, start, 0);
    if (bytes[end] !== LF) end = this.skipWhitespace(end);
    if (bytes[end] !== LF) throw createSyntaxError(bytes, end, 'the end of the record');
    return end;
  }

  private readonly scanRoot = (start: number): number => {
    if (this.bytes[start] !== OPEN_BRACE) throw createSyntaxError(this.bytes, start, 'an object');
    return this.scanMembers(this.keys.root, start, 0);
  };

  /**
   * Visits the members of the object at `start`, and returns its end. The loop itself handles only a scalar without
   * escapes or an exponent that a comma or a brace follows, and leaves every other value and every error to `scanMember`.
   */
  private scanMembers(parent: KeyNode<State>, start: number, depth: number): number {
    const { view, fieldOffsets, firstSlot, baseOffset } = this;
    this.checkDepth(depth);
    // Each `| 0` keeps an offset in a register as an integer, instead of as a tagged value.
    let offset = this.skipWhitespace(start + 1) | 0;
    if (view.getUint8(offset) === CLOSE_BRACE) return offset + 1;
    let previous: KeyNode<State> | undefined;
    for (let node = parent.first; ; previous = node, node = node.next) {
      if (node === undefined || !node.pattern.isAt(view, offset)) node = this.lookUpKey(parent, previous, offset);
      const valueStart = offset + node.pattern.length;
      const word = view.getInt32(valueStart, true);
      const firstByte = word & 0xff;
      // An object is never plain, so its kind also stands for whatever is not recognized here.
      let kind = OBJECT_KIND;
      let quoteBytes = 0;
      offset = valueStart;
      if (firstByte === QUOTE) {
        offset = findSpecialByte(view, valueStart + 1);
        if (view.getUint8(offset++) === QUOTE) kind = STRING_KIND;
        quoteBytes = 1;
      } else if (firstByte <= NINE) {
        const firstDigit = firstByte === MINUS ? valueStart + 1 : valueStart;
        offset = skipDigits(view, firstDigit);
        if (offset === firstDigit + 1 || (offset > firstDigit && view.getUint8(firstDigit) !== ZERO)) {
          kind = INTEGER_KIND;
          if (view.getUint8(offset) === POINT) {
            const fractionStart = offset + 1;
            offset = skipDigits(view, fractionStart);
            kind = offset > fractionStart ? FRACTION_KIND : OBJECT_KIND;
          }
          if (offset - valueStart > EXACT_DIGITS) kind |= LONG_NUMBER_KIND;
        }
      } else if (word === NULL_WORD || word === TRUE_WORD) {
        kind = word === NULL_WORD ? NULL_KIND : BOOLEAN_KIND;
        offset += 4;
      } else if (word === FALS_WORD && view.getUint8(valueStart + 4) === LOWER_E) {
        kind = BOOLEAN_KIND;
        offset += 5;
      }

      let nextByte = view.getUint8(offset);
      const { column } = node;
      const slot = firstSlot + 2 * column;
      const isPlain = (kind & ~node.plainKinds) === 0 && (nextByte === COMMA || nextByte === CLOSE_BRACE);
      if (!isPlain || (column >= 0 && fieldOffsets[slot + 1] !== NULL_OFFSET)) {
        offset = this.scanMember(node, valueStart, depth + 1) | 0;
        nextByte = view.getUint8(offset);
      } else if (column >= 0) {
        if (kind !== NULL_KIND) fieldOffsets[slot] = valueStart + quoteBytes - baseOffset;
        fieldOffsets[slot + 1] = offset - quoteBytes - baseOffset;
      }
      offset++;
      if (nextByte === CLOSE_BRACE) return offset;
    }
  }

  /** Visits a member's value, and returns the offset of the comma or brace after it. */
  private scanMember(node: KeyNode<State>, colonEnd: number, depth: number): number {
    const { bytes, visitor } = this;
    const start = this.skipWhitespace(colonEnd);
    const isExpanded = node.isExpanded && bytes[start] === OPEN_BRACE;
    const end = isExpanded ? this.scanMembers(node, start, depth) : this.scanValue(start, depth);
    if (isExpanded) this.kind = OBJECT_KIND;
    visitor.visitValue(node.state, start, end);
    node.plainKinds = visitor.getPlainKinds(node.state) & ~OBJECT_KIND;
    const offset = this.skipWhitespace(end);
    if (bytes[offset] !== COMMA && bytes[offset] !== CLOSE_BRACE) {
      throw createSyntaxError(bytes, offset, 'a comma or }');
    }
    return offset;
  }

  private lookUpKey(parent: KeyNode<State>, previous: KeyNode<State> | undefined, start: number): KeyNode<State> {
    const end = this.skipWhitespace(this.scanKey(this.skipWhitespace(start)));
    return this.keys.getNode(parent, previous, this.view, start, end);
  }
}
