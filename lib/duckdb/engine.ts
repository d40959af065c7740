/** An in-memory DuckDB, loaded on demand. It locks no file, so any number of processes can read the same data. */
import { availableParallelism } from 'node:os';
import type { DuckDBConnection, DuckDBInstance } from '@duckdb/node-api';
import { CommandError, getErrorMessage, joinLines } from '../util/errors.js';
import { logStatement } from '../util/log.js';
import { quoteLiteral } from '../util/sql-quote.js';

export interface EngineOptions {
  /** The feature that uses the engine, as the subject of error messages. */
  label: string;
  /** A region's name, or an offset such as `+08:00`. */
  timeZone: string;
  /** Created if a query spills to disk. */
  tempDirectory: string;
  /** Interrupts the running statement. */
  signal: AbortSignal;
  /** The caller bounds the data of each statement, and may reuse a path for other content. */
  hasBoundedStatements?: boolean;
  /** Returns freed memory to the system sooner, at the cost of more page faults. */
  hasLongRows?: boolean;
}

const MEMORY_LIMIT = '256MB';
const MAX_THREAD_COUNT = 4;
/**
 * With one thread, an ordered COPY streams instead of buffering row groups. The memory limit counts reserved rather
 * than used bytes, and must admit a record of the maximum size.
 */
const BOUNDED_SETTINGS = {
  memory_limit: '2GB',
  threads: '1',
  enable_external_file_cache: 'false',
  allocator_flush_threshold: '16MB',
  allocator_bulk_deallocation_flush_threshold: '16MB',
};
/**
 * An allocation over this size makes the allocator purge what is free. Without that, the buffers of one statement stay
 * resident while the next allocates its own.
 */
const LONG_ROW_SETTINGS = { allocator_bulk_deallocation_flush_threshold: '128KB' };

/** A path as a literal for `read_parquet` or `read_csv`, which expand glob characters unless each is in brackets. */
export function formatReadPath(path: string): string {
  const pattern = path.replace(/[*?[]/g, '[$&]');
  // In a pattern, DuckDB treats a backslash as a directory separator, and has no escape for it.
  if (pattern !== path && path.includes('\\')) {
    throw new CommandError(`${path}: DuckDB cannot read a path with both \\ and one of * ? [; rename it`);
  }
  return quoteLiteral(pattern);
}

export class DuckDbEngine {
  private readonly connection: DuckDBConnection;
  private readonly options: EngineOptions;

  private constructor(connection: DuckDBConnection, options: EngineOptions) {
    this.connection = connection;
    this.options = options;
    options.signal.addEventListener('abort', () => connection.interrupt());
  }

  static async open(options: EngineOptions): Promise<DuckDbEngine> {
    const Instance = await loadDuckDb(options.label);
    const instance = await Instance.create(':memory:', {
      autoinstall_known_extensions: 'false',
      memory_limit: MEMORY_LIMIT,
      threads: String(Math.min(availableParallelism(), MAX_THREAD_COUNT)),
      temp_directory: options.tempDirectory,
      ...(options.hasBoundedStatements && BOUNDED_SETTINGS),
      ...(options.hasLongRows && LONG_ROW_SETTINGS),
    });
    const engine = new DuckDbEngine(await instance.connect(), options);
    // DuckDB accepts a fixed offset only with this prefix.
    await engine.execute(`SET TimeZone = ${quoteLiteral(options.timeZone.replace(/^[+-]/, 'GMT$&'))}`);
    // A query could otherwise call enable_logging() or enable_profiling(), which write to any file.
    await engine.execute('SET lock_configuration = true');
    return engine;
  }

  get signal(): AbortSignal {
    return this.options.signal;
  }

  interrupt(): void {
    this.connection.interrupt();
  }

  async execute(sql: string, label?: string): Promise<void> {
    logStatement('DuckDB', sql);
    await this.withConnection((connection) => connection.run(sql), label);
  }

  /** Runs `action`, and converts DuckDB's errors to `CommandError`. The abort reason takes precedence. */
  async withConnection<T>(
    action: (connection: DuckDBConnection) => Promise<T>,
    label = this.options.label,
  ): Promise<T> {
    const { signal } = this.options;
    signal.throwIfAborted();
    try {
      return await action(this.connection);
    } catch (cause) {
      signal.throwIfAborted();
      if (cause instanceof CommandError) throw cause;
      // DuckDB ends a message by quoting the statement over several lines.
      const reason = getErrorMessage(cause).replace(/\s*\nLINE (\d+):[^]*/, ' (line $1)');
      throw new CommandError(`${label} failed: ${joinLines(reason)}`, { cause });
    }
  }
}

async function loadDuckDb(label: string): Promise<typeof DuckDBInstance> {
  try {
    return (await import('@duckdb/node-api')).DuckDBInstance;
  } catch (cause) {
    const [reason] = getErrorMessage(cause).split('\n');
    throw new CommandError(
      `${label} needs the optional package @duckdb/node-api; install again without --omit=optional (${reason})`,
      { cause },
    );
  }
}
