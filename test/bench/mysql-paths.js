// The MySQL paths, on copies of the PostgreSQL tables. The server is private, because they change its `local_infile`.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stopDaemon } from '../services/daemon.js';
import { startMysql } from '../services/mysql.js';
import { TEXT_WRITER } from '../support/jobs.js';
import { createMysqlDatabase, createMysqlPlugin } from '../support/mysql.js';
import { quoteShellWord } from '../support/shell.js';
import { EVENT_NAMES } from './datasets.js';

const COLUMNS = `id bigint primary key, user_name varchar(20), event varchar(20), amount decimal(12,2), score double,
  is_new tinyint(1), created_at datetime(3), note varchar(40)`;
/** The server starts only if a path needs it, so jobs get its address and account as variables. */
const JOB_DATABASE = { jdbcUrl: '${url}', server: { user: '${user}', password: '${password}' } };

const withMysql = (script) => `. ./mysql.env; ${script}`;
const buildClient = (sql, args = '') => withMysql(`$MYSQL ${args} -e ${quoteShellWord(sql)}`);
const buildChecksum = (table) =>
  buildClient(`select count(*), bit_xor(crc32(concat_ws(',', ${EVENT_NAMES}))) from ${table}`);

async function startServer({ cwd, teardown }) {
  const server = await startMysql();
  teardown(async () => {
    await stopDaemon(server, 'SIGKILL');
    rmSync(server.directory, { recursive: true });
  });
  const { env, clientArgv, name, jdbcUrl } = await createMysqlDatabase(
    { teardown },
    `create table copied (${COLUMNS})`,
    server,
  );
  const JOB_VARIABLES = `-Durl=${jdbcUrl} -Duser=${server.user} -Dpassword=${server.password}`;
  const variables = Object.entries({ ...env, JOB_VARIABLES, MYSQL: [...clientArgv, name].join(' ') });
  const exports = variables.map(([variable, value]) => `export ${variable}=${quoteShellWord(value)}\n`);
  writeFileSync(join(cwd, 'mysql.env'), exports.join(''));
}

export function listMysqlBenchmarks(bench) {
  const { events, sample, cwd, saveJob } = bench;
  const server = () => startServer(bench);
  const getFilePath = (name) => join(cwd, `${name}.mysql`);
  const copyTable = ({ name, table }) => [
    table,
    server,
    buildClient(`create table ${name} like copied`),
    withMysql(`pg-read --table ${name} | mysql-write --table ${name}`),
    buildClient(`select * from ${name} into outfile '${getFilePath(name)}'`),
  ];
  const buildJob = (table, writer) =>
    `${saveJob(createMysqlPlugin('mysqlreader', JOB_DATABASE, { table: [table] }), writer)} -p "$JOB_VARIABLES"`;

  const reads = { '': 'mysql-read --table events | stream-write', ', as a job': buildJob('events', TEXT_WRITER) };
  const readPaths = Object.entries(reads).map(([suffix, read]) => ({
    name: `mysql-read | stream-write${suffix}`,
    setupSteps: copyTable(events),
    ours: withMysql(read),
    check: withMysql(`${read} | cut -f 1-4 | md5sum`),
    expected: `${buildClient('select id, user_name, event, amount from events')} | md5sum`,
    peerName: 'mysql --quick --batch',
    peer: buildClient('select * from events', '--quick'),
    target: 0.8,
  }));

  // In the other modes, the table starts with half of the rows. `job` is the writer's parameter in a job.
  const loads = [
    { label: '', dataset: events, target: 1.2, job: {} },
    { label: ', no infile', dataset: events, hasInfile: false, target: 1.6, job: {} },
    { mode: 'overwrite', peerPrefix: 'truncate copied;', job: { preSql: ['delete from copied'] } },
    { mode: 'upsert', peerMode: 'replace', job: { writeMode: 'update' } },
    { mode: 'replace', peerMode: 'replace', job: { writeMode: 'replace' } },
    { mode: 'ignore', peerMode: 'ignore', job: { writeMode: 'insert ignore' } },
  ];
  const loadPaths = loads.flatMap((load) => {
    const { mode, label = `, ${mode}`, dataset = sample, hasInfile = true, peerPrefix = '', peerMode = '' } = load;
    const { name, suffix } = dataset;
    const fill = mode ? `insert into copied select * from ${name} where id % 2 = 0` : '';
    const scripts = {
      '': `mysql-read --table ${name} | mysql-write --table copied --mode ${mode ?? 'append'}`,
      ', as a job': buildJob(name, createMysqlPlugin('mysqlwriter', JOB_DATABASE, { table: ['copied'], ...load.job })),
    };
    return Object.entries(scripts).map(([jobLabel, script]) => ({
      name: `mysql-read | mysql-write${label}${jobLabel}${suffix}`,
      setupSteps: copyTable(dataset),
      before: buildClient(`set global local_infile = ${hasInfile}; truncate copied; ${fill}`),
      ours: withMysql(script),
      check: buildChecksum('copied'),
      expected: buildChecksum(name),
      peerName: `LOAD DATA ${peerMode.toUpperCase() || 'from a file'}`,
      peer: buildClient(`${peerPrefix} load data infile '${getFilePath(name)}' ${peerMode} into table copied`),
      target: load.target,
    }));
  });
  return [...readPaths, ...loadPaths];
}
