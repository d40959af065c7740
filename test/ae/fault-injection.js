// Faults that a proxy injects at chosen statements of a load on a real cluster, on the SQL route.
import t from 'tap';
import { createWarehouse, runToEnd, SQL_ROUTE_CONFIGS, startClusterProxy } from './warehouses.js';

export const OVERWRITE = '--table t --partition d --mode overwrite';
/** An INSERT into `t`, other than the one that tests it with a deadline in the past. */
export const PUBLISHING_INSERT = /^INSERT INTO \S+\."t" (?!.*< 1000000000000$)/;

export const CREATE_TABLE = `CREATE TABLE %.t WITH (partitioned_by = ARRAY['$pt']) AS SELECT CAST(id AS bigint) AS id, CAST('d' AS varchar) AS "$pt" FROM (VALUES 1, 2, 3) AS v (id)`;

/** Matches the statements that match `pattern` outside a transaction. */
export const matchAutocommit = (pattern) => ({
  test: (sql, headers) => pattern.test(sql) && headers['x-trino-transaction-id'] === 'NONE',
});

export const createErrorResponse = (message, errorName) => ({
  body: JSON.stringify({ id: 'q1', error: { message, errorName } }),
});

/** Runs a test on a warehouse whose table `t` contains 1, 2 and 3 in partition `d`. */
export function testOnCluster(name, title, body) {
  const config = SQL_ROUTE_CONFIGS[name];
  t.test(`${name}: ${title}`, { ...config.testOptions }, async (t) => {
    const warehouse = await createWarehouse(config);
    await warehouse.runSql(CREATE_TABLE);
    /** Submissions that match go to `injectFault(forward, submissionCount)`; if it returns nothing, they are forwarded. */
    const interceptSubmissions = (pattern, injectFault) => {
      let submissionCount = 0;
      return startClusterProxy(t, config.server, async ({ method, sql, headers }, forward) => {
        const isMatch = method === 'POST' && pattern.test(sql, headers) && `x-${config.server}-user` in headers;
        return (isMatch && (await injectFault(forward, ++submissionCount))) || forward();
      });
    };
    async function loseResponse(forward) {
      await runToEnd(config.server, await forward());
      return 'reset';
    }
    /** Overwrites `d` with `input`, and kills the load as it submits a statement that matches. */
    async function killOverwrite(pattern, input, leaseSeconds) {
      const env = await interceptSubmissions(pattern, () => writer.kill('SIGKILL') && 'reset');
      const writer = warehouse.startWriter(`${OVERWRITE} --lease ${leaseSeconds}`, { env, input });
      const { status, stderr } = await writer.done;
      t.equal(status, 137, `the load was killed ${stderr}`);
    }
    await body(t, warehouse, { interceptSubmissions, loseResponse, killOverwrite });
  });
}
