import type { Batch } from '../batch.js';

/** Converts the non-null field in `slot` on its bytes. Returns false, leaving it unchanged, to use the general path. */
export type FastPath = (batch: Batch, slot: number) => boolean;

/**
 * Applies a fast path to the non-null fields of one column, from `startSlot` up to `endSlot`. Returns the first slot that
 * it declines, or a slot at or past `endSlot`. The common types have their own loops, because a call through a shared
 * loop costs about as much as the check.
 */
export type ColumnFastPath = (batch: Batch, startSlot: number, endSlot: number) => number;
