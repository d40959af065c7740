import { join } from 'node:path';
import t from 'tap';
import { createWarehouse, WAREHOUSE_CONFIGS } from '../ae/warehouses.js';
import { getService, skipUnlessRunning } from '../services/index.js';
import { createHdfsDirectory } from '../support/hdfs.js';
import { createJob } from '../support/jobs.js';
import { createMysqlDatabase, createMysqlPlugin } from '../support/mysql.js';
import { createTempDirectory, getStdout, ROOT } from '../support/shell.js';

const SETUP = `create table orders (id bigint, name varchar(20), paid decimal(20,2), ordered_at datetime(3), day date);
  create table copied like orders;
  insert into orders values (9223372036854775807, ' "中,', 123456789012345678.91, '2027-01-01 23:59:59.125', '2027-01-01'),
    (2, '', null, null, '2027-01-01'), (3, null, 0, '2027-01-01', '2027-01-01'), (4, 'later', 1, null, '2027-01-02');`;
/** The name, Hive type and hdfsreader type of each column. */
const COLUMNS = [
  ['id', 'bigint', 'long'],
  ['name', 'string', 'string'],
  ['paid', 'decimal(20,2)', 'string'],
  ['ordered_at', 'timestamp', 'date'],
  ['day', 'date', 'date'],
];

const testOptions = skipUnlessRunning('mysql', 'hdfs', 'trino');

t.test('datax.py copies a day from MySQL to HDFS and back, and Trino reads the same rows', testOptions, async (t) => {
  const database = await createMysqlDatabase(t, SETUP);
  const { path, env } = await createHdfsDirectory(t);
  const { defaultFs } = getService('hdfs');
  const files = { defaultFS: defaultFs, path: path + '/dt=${dt}', fileType: 'text', fieldDelimiter: '\t' };
  const hiveColumns = COLUMNS.map(([name, type]) => ({ name, type }));
  const readColumns = COLUMNS.map(([, , type], index) => ({ index, type }));
  const cwd = createTempDirectory({
    'export.json': createJob(
      createMysqlPlugin('mysqlreader', database, { table: ['orders'], where: "day = '${dt}'" }),
      {
        name: 'hdfswriter',
        parameter: { ...files, fileName: 'orders', writeMode: 'truncate', compress: 'gzip', column: hiveColumns },
      },
    ),
    'import.json': createJob(
      { name: 'hdfsreader', parameter: { ...files, column: readColumns } },
      createMysqlPlugin('mysqlwriter', database, { table: ['copied'] }),
    ),
  });
  for (const job of ['export.json', 'import.json']) {
    const argv = ['python3', join(ROOT, 'dist/datax.py'), '--jvm=-Xms1G -Xmx1G', '-p', "-Ddt='2027-01-01'", job];
    t.match(await getStdout(argv, { cwd, env }), /读出记录总数 +: +3\n读写失败总数 +: +0\n$/, job);
  }
  const sourceRows = await database.sql("select * from orders where day = '2027-01-01' order by id");
  t.equal(await database.sql('select * from copied order by id'), sourceRows, 'the copy in MySQL');

  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.hdfs);
  const definitions = COLUMNS.map(([name, type]) => `${name} ${type.replace('string', 'varchar')}`);
  await warehouse.runSql(
    `CREATE TABLE %.orders (${definitions}) WITH (format = 'TEXTFILE', textfile_field_separator = '\t', ` +
      `external_location = '${defaultFs}${path}/dt=2027-01-01')`,
  );
  const texts = COLUMNS.map(([name]) => `coalesce(CAST(${name} AS varchar), 'NULL')`);
  const trinoRows = await warehouse.runSql(`SELECT ${texts} FROM %.orders ORDER BY id`);
  t.equal(trinoRows.map((row) => row.join('\t')).join('\n'), sourceRows, 'the Trino table over the HDFS files');
});
