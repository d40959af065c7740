/** Runs queries on the embedded warehouse. */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { DuckDbEngine } from '../../../duckdb/engine.js';
import type { Batch } from '../../../records/batch.js';
import { CommandError } from '../../../util/errors.js';
import { createTempPath } from '../../../util/temp-path.js';
import { quoteIdentifier } from '../sql.js';
import type { SqlColumn } from '../types.js';
import type { QueryReader, QueryResult, WarehouseSettings } from '../warehouse.js';
import type { DataFile } from './file-layout.js';
import { readQuery } from './result.js';
import { buildFileSelect } from './scan.js';
import { TableViews, type View } from './views.js';

/** Each thread reserves about 100 KiB of DuckDB's memory limit per column, so wider tables get one thread and a higher limit. */
const MAX_PARALLEL_COLUMNS = 500;

export class LocalQueryReader implements QueryReader {
  private readonly root: string;
  private readonly views: TableViews;
  /** Opened by the first query, so a load that runs none does not need DuckDB. */
  private engine: Promise<DuckDbEngine> | undefined;

  constructor(
    root: string,
    private readonly settings: WarehouseSettings,
  ) {
    this.root = resolve(root);
    this.views = new TableViews(this.root, settings);
  }

  async read(sql: string): Promise<QueryResult> {
    const views = await this.views.prepareViews(sql);
    const columnCount = views.reduce((max, view) => Math.max(max, view.columnCount), 0);
    return this.runQuery(sql, columnCount, views);
  }

  /** Runs a query that reads only files of up to `columnCount` columns, `views`, and the tables of an earlier `read`. */
  async runQuery(sql: string, columnCount: number, views: readonly View[] = []): Promise<QueryResult> {
    const engine = await (this.engine ??= openEngine(this.settings, columnCount));
    try {
      for (const { statements } of views) await engine.execute(statements.join('; '));
      const result = await readQuery(engine, sql);
      return { ...result, batches: this.checkBatches(result.batches) };
    } catch (error) {
      this.throwExplained(error);
    }
  }

  /** The SQL that reads `files` in `runQuery`. It uses descriptors, because DuckDB cannot read every path literally. */
  buildFileQuery(columns: readonly SqlColumn[], files: readonly DataFile[]): string {
    return buildFileSelect(columns, this.views.snapshot.addFiles(files));
  }

  private async *checkBatches(batches: QueryResult['batches']): AsyncGenerator<Batch> {
    try {
      yield* batches;
    } catch (error) {
      this.throwExplained(error);
    }
    this.views.snapshot.checkUnchanged();
  }

  private throwExplained(error: unknown): never {
    if (!(error instanceof CommandError)) throw error;
    this.views.snapshot.checkUnchanged();
    error.message = this.views.snapshot.restorePaths(error.message);
    if (!existsSync(this.root)) error.message += `; there is no warehouse at ${this.root}`;
    throw error;
  }
}

/** Opens DuckDB, and defines the Trino functions that loads use and that it lacks. */
async function openEngine({ catalog, zone, signal }: WarehouseSettings, columnCount: number): Promise<DuckDbEngine> {
  const engine = await DuckDbEngine.open({
    label: 'the embedded warehouse',
    timeZone: zone.name,
    tempDirectory: createTempPath(),
    signal,
    hasBoundedStatements: columnCount > MAX_PARALLEL_COLUMNS,
  });
  await engine.execute(
    `CREATE TEMP MACRO from_utf8(bytes) AS decode(bytes); ATTACH IF NOT EXISTS ':memory:' AS ${quoteIdentifier(catalog)}`,
  );
  return engine;
}
