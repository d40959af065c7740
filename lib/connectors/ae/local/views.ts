/** Makes the warehouse's tables visible to a query under the names that they have on a cluster. */
import { join } from 'node:path';
import { quoteIdentifier, quoteLiteral } from '../sql.js';
import type { WarehouseSettings } from '../warehouse.js';
import { readDefinition } from './definition.js';
import { listDirectory } from './file-layout.js';
import { buildEmptySelect, buildFileSelect } from './scan.js';
import { Snapshot } from './snapshot.js';

const CATALOG_QUERY = /\b(?:show|information_schema|pg_catalog|duckdb_\w+|sqlite_\w+)\b/i;

export interface View {
  statements: string[];
  columnCount: number;
}

export class TableViews {
  readonly snapshot = new Snapshot();
  private readonly preparedDirectories = new Set<string>();

  constructor(
    private readonly root: string,
    private readonly settings: WarehouseSettings,
  ) {}

  /** The views of the tables whose names occur in `sql`, or of all tables if it reads the catalog. Each is returned once. */
  async prepareViews(sql: string): Promise<View[]> {
    const words = new Set(sql.toLowerCase().match(/\w+/g));
    const readsCatalog = CATALOG_QUERY.test(sql);
    const views: View[] = [];
    for (const schema of listDirectory(this.root)) {
      for (const name of listDirectory(join(this.root, schema)).filter((table) => readsCatalog || words.has(table))) {
        const view = await this.prepareView(schema, name, words.has(name));
        if (view) views.push(view);
      }
    }
    return views;
  }

  /** A table that is only listed has its columns, and opens no file. Reading its rows is an error. */
  private async prepareView(schema: string, name: string, isNamed: boolean): Promise<View | undefined> {
    const tableDirectory = join(this.root, schema, name);
    if (this.preparedDirectories.has(tableDirectory)) return undefined;
    this.preparedDirectories.add(tableDirectory);
    // The definition is read last, so that none of these files has a wider type than its column.
    const files = isNamed ? this.snapshot.addTable(tableDirectory) : undefined;
    const { columns } = (await readDefinition(join(this.root, schema), name)) ?? {};
    if (!columns) return undefined;
    const message = quoteLiteral(`the query must contain the name ${name} to read that table`);
    const select = files ? buildFileSelect(columns, files) : buildEmptySelect(columns, `error(${message})`);
    return { statements: this.buildViewStatements(schema, name, select), columnCount: columns.length };
  }

  private buildViewStatements(schema: string, name: string, select: string): string[] {
    const { catalog, schema: defaultSchema } = this.settings;
    const qualifiedName = quoteIdentifier(catalog, schema, name);
    const statements = [
      `CREATE SCHEMA IF NOT EXISTS ${quoteIdentifier(catalog, schema)}`,
      `CREATE VIEW ${qualifiedName} AS ${select}`,
    ];
    // `temp` is the name of DuckDB's own catalog of temporary views, so it cannot be a schema beside it.
    if (schema === 'temp') return [...statements, `CREATE TEMP VIEW ${quoteIdentifier(name)} AS FROM ${qualifiedName}`];
    return [
      ...statements,
      `CREATE SCHEMA IF NOT EXISTS ${quoteIdentifier('memory', schema)}`,
      `CREATE VIEW IF NOT EXISTS ${quoteIdentifier('memory', schema, name)} AS FROM ${qualifiedName}`,
      ...(schema === defaultSchema ? [`USE ${quoteIdentifier('memory', schema)}`] : []),
    ];
  }
}
