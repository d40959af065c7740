import { NULL } from '../batch.js';
import type { ColumnFastPath, FastPath } from './types.js';

export function toColumnFastPath(fastPath: FastPath): ColumnFastPath {
  return (batch, startSlot, endSlot) => {
    const { fieldOffsets, stride } = batch;
    let slot = startSlot;
    while (slot < endSlot && (fieldOffsets[slot] === NULL || fastPath(batch, slot))) slot += stride;
    return slot;
  };
}

export function toValueFastPath(columnFastPath: ColumnFastPath): FastPath {
  return (batch, slot) => columnFastPath(batch, slot, slot + 1) > slot;
}
