// What the tests of the file route observe about a load.
import { createWarehouse, FILE_ROUTE_CONFIGS } from './warehouses.js';

export const APPEND = '--table t --partition d';
export const OVERWRITE = `${APPEND} --mode overwrite`;

/** Returns a function that adds a test on a new schema of the warehouse `name`. */
export function createTestFunction(t, name, configs = FILE_ROUTE_CONFIGS) {
  const config = configs[name];
  return (title, body) =>
    t.test(`${name}: ${title}`, { ...config.testOptions }, async (t) => body(t, await createWarehouse(config)));
}

/** Runs a load that must succeed, and returns how it staged and published its rows, according to its statements. */
export async function traceLoad(warehouse, args, input, overrides) {
  const { status, stderr } = await warehouse.write(`${args} --verbose`, input, overrides);
  if (status !== 0) throw new Error(`ae-table-write ${args} exited with ${status}: ${stderr}`);
  const staging = /CREATE TABLE .*_lines"/.test(stderr) ? 'literals' : 'files';
  return `${staging}, ${/INSERT INTO \S+\."(?!datax_pipes_)/.test(stderr) ? 'insert' : 'move'}`;
}

/** The URLs of the files that have the rows of `table`. */
export async function listFileUrls(warehouse, table = 't') {
  return (await warehouse.runSql(`SELECT DISTINCT "$path" FROM %.${table} ORDER BY 1`)).flat();
}

export async function getTableFormat(warehouse, table = 't') {
  const [[definition]] = await warehouse.runSql(`SHOW CREATE TABLE %.${table}`);
  return /format = '(\w+)'/.exec(definition)[1];
}
