export const createStreamReader = (column, sliceRecordCount = 1) => ({
  name: 'streamreader',
  parameter: { sliceRecordCount, column },
});

export const TEXT_WRITER = { name: 'streamwriter', parameter: {} };
export const PRINT_WRITER = { name: 'streamwriter', parameter: { print: true, fieldDelimiter: '|' } };

export function createJob(reader, writer = PRINT_WRITER, { transformer, setting, ...siblings } = {}) {
  return { job: { setting, content: [{ reader, writer, transformer }] }, ...siblings };
}

/** A PostgreSQL reader or writer. `table` and `querySql` move into its connection. */
export function createPostgresPlugin(role, { jdbcUrl }, { table, querySql, ...parameter }) {
  const column = table && ['*'];
  return {
    name: `postgresql${role}`,
    parameter: {
      username: 'postgres',
      password: 'unused',
      column,
      connection: [{ jdbcUrl, table, querySql }],
      ...parameter,
    },
  };
}

/** A job with one content entry for each `[reader, writer]` pair. */
export function createMultiEntryJob(pairs, setting) {
  return { job: { setting, content: pairs.map(([reader, writer = PRINT_WRITER]) => ({ reader, writer })) } };
}
