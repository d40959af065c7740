// Corrupt option values, configuration files and state files.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { normalizeLauncherArguments } from '#lib/cli/launcher-options.js';
import { parsePartitionRule } from '#lib/connectors/ae/load/partition-by.js';
import { parseCutoff } from '#lib/connectors/ae/maintenance/cutoff.js';
import { hiveOptions } from '#lib/connectors/file/hive-columns.js';
import { FileIncrement } from '#lib/connectors/file/incremental.js';
import { parseConnectionUrl } from '#lib/connectors/mysql/connection/config.js';
import { readOptionFile } from '#lib/connectors/mysql/connection/option-file.js';
import { tokenizer } from '#lib/connectors/mysql/dialect.js';
import { readService } from '#lib/connectors/postgres/connection/service-file.js';
import { parsePathColumn } from '#lib/formats/jsonl/json-path.js';
import { parseVariables } from '#lib/job/variables.js';
import { parseYamlJob } from '#lib/job/yaml.js';
import { SavedState } from '#lib/pipeline/incremental/state-file.js';
import { SavedPositions } from '#lib/sql/incremental/positions.js';
import { parseGlob } from '#lib/storage/hadoop-globs.js';
import { discoverWebHdfsUrls } from '#lib/storage/hdfs/discovery.js';
import { parseHdfsUrl, parseWebHdfsUrls } from '#lib/storage/hdfs/location.js';
import { translateJavaPattern } from '#lib/transform/java-pattern.js';
import { formatHadoopXml } from '../services/hdfs.js';
import { expectResultOrError, mutateSamples } from '../support/fuzz.js';
import { assertProperty } from '../support/property.js';
import { createTempDirectory } from '../support/shell.js';

/** The caller of these parsers adds the name of the option or the file to an error. */
const TEXT_PARSERS = [
  ['--json-path', parsePathColumn, `a:long@$.items[*]['b c'][-1]=0`],
  ['--hive-columns', hiveOptions.hiveColumns.parse, 'id:int,"a b":decimal(12,2),name:varchar(20)'],
  ['--partition-by', parsePartitionRule, "created_at:yyyy-MM-dd'T'HH"],
  ['--before', parseCutoff, '2027-01-31 08:00'],
  ['--webhdfs-url', parseWebHdfsUrls, 'a:9870,https://b/webhdfs/v1'],
  ['HDFS URL', parseHdfsUrl, 'hdfs://[::1]:8020/a/b'],
  ['Hadoop glob', (text) => parseGlob(text).map(({ isMatch }) => isMatch('/ab/c')), '/{a,b{c,d}}*/[!e-g]?\\*'],
  ['MySQL URL', parseConnectionUrl, 'jdbc:mysql://u:p%40@h:3306/d?useSSL=true&sessionVariables=a=1'],
  ['MySQL script', (text) => tokenizer.splitSql(text, ';'), "select `a`, 'b\\'' # c\n; /*! d */ (e) -- f"],
  ['Java pattern', (text) => translateJavaPattern(text, false), '(?i)(?<n>[a-c&&[^b]]\\p{L})+\\Qd\\E\\1{2,3}?'],
  ['-p value', parseVariables, `-Da=1 -Db='x y' -Duser.timezone="GMT+8" -Xmx1g`],
  ['launcher argument', (text) => normalizeLauncherArguments([text]), `-j"-Xms1g" "-Xmx1g"" "-p"-Da=1"`],
  ['YAML job', parseYamlJob, 'job:\n  a: &a [1, "b", {c: null}]\n  d: *a\n  e: |\n    f\n'],
];

for (const [name, parse, sample] of TEXT_PARSERS) {
  t.test(`a corrupt ${name} is parsed or rejected`, (t) => {
    parse(sample);
    return assertProperty(t, [mutateSamples(sample).map(String)], expectResultOrError(parse));
  });
}

const directory = createTempDirectory();
const CURSOR = { source: 's', column: 'c', type: 'timestamp', digest: 'd' };
const formatState = (fields) => JSON.stringify({ format: 'datax-pipes state', v: 1, reader: 'r', ...fields });

const FILE_PARSERS = [
  {
    name: 'my.cnf',
    parse: (path) => readOptionFile(path),
    sample: '[client]\nport = 3306\npassword="a\\"b\\\\#c" # d\nssl-mode=required\nskip_ssl\n',
  },
  {
    name: 'pg_service.conf',
    parse: (path) => readService('a', { PGSERVICEFILE: path, PGSYSCONFDIR: directory }),
    sample: '# b\n[a]\nhost=h\nport=5432\nsslmode=require\n[c]\n',
  },
  {
    name: 'hdfs-site.xml',
    parse: () => discoverWebHdfsUrls(parseHdfsUrl('hdfs://ns/'), { HADOOP_CONF_DIR: directory }, new Map()),
    sample: formatHadoopXml({ 'dfs.ha.namenodes.ns': 'a', 'dfs.namenode.http-address.ns.a': '${h}:9870', h: 'nn' }),
    location: /hdfs-site\.xml|dfs\.namenode\.http-address/,
  },
  {
    name: 'files.state',
    parse: (path) => new FileIncrement(path, undefined, { name: 'r' }),
    sample: formatState({ columns: [{ name: 'a', type: 'long' }], files: [{ path: 'a', sizeBytes: 1, version: 'v' }] }),
  },
  {
    name: 'cursor.state',
    parse: (path) => new SavedPositions(new SavedState(path, 'r')).claim(CURSOR),
    sample: formatState({ positions: [{ ...CURSOR, maximum: '2027-01-31 08:00:00.123456', tieCount: 1 }] }),
  },
];

for (const { name, parse, sample, location = new RegExp(RegExp.escape(name)) } of FILE_PARSERS) {
  t.test(`a corrupt ${name} is parsed, or is an error that names its location`, (t) => {
    const path = join(directory, name);
    function parseContent(content) {
      writeFileSync(path, content);
      parse(path);
    }
    parseContent(sample);
    return assertProperty(t, [mutateSamples(sample)], expectResultOrError(parseContent, location), 1000);
  });
}
