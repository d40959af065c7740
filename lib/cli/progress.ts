import type { ProgressListener } from '../pipeline/progress.js';
import { formatCount } from '../util/errors.js';
import { formatBytes, formatDuration } from '../util/units.js';
import { CLEAR_LINE, isTerminal } from './stdio.js';
import { getUptimeMs } from './uptime.js';

const REDRAW_INTERVAL_MS = 200;
/** The minimum duration of a run before progress is shown, and of a stall before it is reported. */
const PROGRESS_DELAY_MS = 1000;
const BAR_WIDTH = 16;

/** The one progress line of a pipeline. Every stage may count, but only the last one calls `show`. */
export class Progress implements ProgressListener {
  byteCount = 0;
  private recordCount = 0;
  private expectedCount: number | undefined;
  private dependency = '';
  private startTimeMs: number | undefined;
  private lastAdvanceTimeMs = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly name: string,
    private readonly isQuiet: boolean,
  ) {}

  show(): void {
    if (this.isQuiet || this.timer || !isTerminal(2) || process.env.TERM === 'dumb') return;
    this.timer = setInterval(() => {
      if (getUptimeMs() < PROGRESS_DELAY_MS) return;
      process.stderr.write(CLEAR_LINE + this.formatLine().slice(0, (process.stderr.columns || 80) - 1));
    }, REDRAW_INTERVAL_MS).unref();
  }

  hide(): void {
    if (!this.timer) return;
    clearInterval(this.timer);
    this.timer = undefined;
    process.stderr.write(CLEAR_LINE);
  }

  expect(recordCount: number | undefined): void {
    this.expectedCount = recordCount;
    this.startTimeMs = getUptimeMs();
  }

  advance(recordCount: number, byteCount: number): void {
    this.recordCount += recordCount;
    this.byteCount += byteCount;
    this.lastAdvanceTimeMs = getUptimeMs();
  }

  waitFor(dependency: string): void {
    this.dependency = dependency;
  }

  private formatLine(): string {
    const now = getUptimeMs();
    const rate = (1000 * this.recordCount) / (now - (this.startTimeMs ?? 0));
    const parts = [`${this.name}: ${formatCount(this.recordCount, 'row')}`, formatBytes(this.byteCount)];
    if (now - this.lastAdvanceTimeMs > PROGRESS_DELAY_MS) {
      return [...parts, `waiting ${formatDuration((now - this.lastAdvanceTimeMs) / 1000)} for ${this.dependency}`].join(
        '  ',
      );
    }
    parts.push(`${formatCount(Math.round(rate), 'row')}/s`);
    // The total is an estimate, so the bar is hidden once the count exceeds it.
    if (this.expectedCount && this.recordCount > 0 && this.recordCount <= this.expectedCount) {
      const bar = '#'.repeat(Math.round((BAR_WIDTH * this.recordCount) / this.expectedCount)).padEnd(BAR_WIDTH, '-');
      parts.push(`[${bar}] ${formatDuration((this.expectedCount - this.recordCount) / rate)} left`);
    }
    return parts.join('  ');
  }
}
