import { WriteRejectedError, type FileMove } from '../warehouse.js';
import type { Lease } from './lease.js';

const MOVE_CONCURRENCY = 8;

export interface MoveOutcome {
  movedPartitions: string[];
  /** The partitions whose move failed and may still have taken effect. */
  unknownPartitions: string[];
  /** The first error. */
  failure?: { cause: unknown };
}

/** Starts no move after the first failure, and returns once all that were started have ended. */
export async function applyMoves(lease: Lease, moves: readonly FileMove[]): Promise<MoveOutcome> {
  const outcome: MoveOutcome = { movedPartitions: [], unknownPartitions: [] };
  const pendingMoves = moves.values();
  async function applyPendingMoves(): Promise<void> {
    for (const move of pendingMoves) {
      if (outcome.failure) return;
      try {
        await move.apply(lease.fence);
        outcome.movedPartitions.push(move.partition);
      } catch (cause) {
        outcome.failure ??= { cause };
        if (!(cause instanceof WriteRejectedError)) outcome.unknownPartitions.push(move.partition);
      }
    }
  }
  await Promise.all(Array.from({ length: MOVE_CONCURRENCY }, applyPendingMoves));
  if (outcome.unknownPartitions.length > 0) lease.recordUnconfirmedMove();
  return outcome;
}
