import { join } from 'node:path';
import t from 'tap';
import { urlType } from '#lib/connectors/mysql/connection/config.js';
import { resolveConfig } from '#lib/connectors/mysql/connection/resolve-config.js';
import { connectionOptions } from '#lib/connectors/mysql/options.js';
import { getService, skipUnlessRunning } from '../services/index.js';
import { createMysqlDatabase } from '../support/mysql.js';
import { startTcpProxy } from '../support/proxy.js';
import { createTempDirectory, runShell } from '../support/shell.js';

t.test('a URL is formatted without its password, and parses back', async (t) => {
  const { password, ...config } = urlType.parse('mysql://a%40b:p@ss@[::1]:3307/s%20hop?ssl-ca=/a%26b');
  t.equal(password, 'p@ss');
  t.strictSame(config, { user: 'a@b', host: '::1', port: '3307', database: 's hop', 'ssl-ca': '/a&b' });
  t.strictSame(urlType.parse(urlType.format({ ...config, password })), config);
});

t.test('JDBC parameters are translated, ignored or rejected', async (t) => {
  const parse = (query) => urlType.parse(`jdbc:mysql://db/shop?${query}`);
  t.strictSame(parse('useUnicode=yes&characterEncoding=gbk&sserverTimezone=UTC&serverTimezone=Asia%2FShanghai'), {
    host: 'db',
    port: '3306',
    database: 'shop',
  });
  for (const [query, mode] of [
    ['useSSL=false&allowPublicKeyRetrieval=true', 'disabled'],
    ['useSSL=true', 'verify_ca'],
    ['useSSL=true&enabledTLSProtocols=TLSv1.2', 'verify_ca'],
    ['useSSL=true&verifyServerCertificate=false', 'required'],
    ['useSSL=false&sslMode=VERIFY_IDENTITY', 'verify_identity'],
  ]) {
    t.equal(parse(query)['ssl-mode'], mode, query);
  }
  t.throws(() => parse('tinyInt1isBit=true'), /would change values/);
  t.throws(() => parse('tlsVersions=TLSv1.3'), /unsupported security parameter/);
  t.throws(() => parse('trustCertificateKeyStoreUrl=file:a.jks'), /unsupported security parameter/);
  t.throws(() => urlType.parse('jdbc:mysql://a,b/shop?password=secret'), /^invalid connection URL \(not shown/);
});

t.test('a usage error shows no part of a password', async (t) => {
  t.throws(() => urlType.parse('mysql://etl:4711?x@db/shop'), /^invalid connection URL \(not shown/);
  t.throws(() => connectionOptions.session.parse("set password = '4711'"), /got "set password = …"$/);
});

t.test('the URL takes precedence over the environment, and that over the option file', async (t) => {
  const HOME = createTempDirectory({
    '.my.cnf': '[mysqld]\nuser=mysql\n[client]\nhost=file\nport = 1 # comment\nuser=file\n!include more.cnf\n',
    'more.cnf': '[client]\npassword="a#b\\\\c"\nssl_mode=REQUIRED\n',
  });
  t.has(resolveConfig({ user: 'url' }, { HOME, MYSQL_HOST: 'env' }), {
    host: 'env',
    port: '1',
    user: 'url',
    password: 'a#b\\c',
    'ssl-mode': 'required',
  });
  t.throws(() => resolveConfig({}, { HOME }, join(HOME, 'missing')), /cannot read/);
});

t.test('each ssl-mode encrypts and verifies as documented', skipUnlessRunning('mysql', 'mysql57'), async (t) => {
  const { caFile } = getService('mysql');
  for (const [service, host, query, expected] of [
    ['mysql', '127.0.0.1', '', /"Value":"TLS/],
    ['mysql', '127.0.0.1', 'ssl-mode=disabled', /"Value":""/],
    ['mysql', '127.0.0.1', 'ssl-mode=verify_ca', /cannot connect.*self-signed/],
    ['mysql', '127.0.0.1', `ssl-ca=${caFile}`, /"Value":"TLS/],
    ['mysql', '127.0.0.1', `ssl-mode=verify_identity&ssl-ca=${caFile}`, /cannot connect.*does not match/],
    ['mysql', 'localhost', `ssl-mode=verify_identity&ssl-ca=${caFile}`, /"Value":"TLS/],
    ['mysql57', '127.0.0.1', 'ssl-mode=required', /cannot connect.*secure connection/],
  ]) {
    const { port, user, password } = getService(service);
    const script = `mysql-read --url 'mysql://${user}@${host}:${port}/?${query}' --sql "show status like 'Ssl_version'"`;
    const { stdout, stderr } = await runShell(script, { env: { MYSQL_PWD: password } });
    t.match(stdout + stderr, expected, `${service} ${host} ${query}`);
  }
});

t.test(
  'a login without TLS fetches the public key only if the URL allows it',
  skipUnlessRunning('mysql'),
  async (t) => {
    const { env, name, sql } = await createMysqlDatabase(t);
    await sql(`create user ${name} identified by '${env.MYSQL_PWD}'`);
    const read = (query) =>
      runShell(`mysql-read --url 'mysql://${name}@/information_schema?useSSL=false${query}' --sql 'select 1'`, { env });
    t.match((await read('')).stderr, /add allowPublicKeyRetrieval=true/);
    t.has(await read('&allowPublicKeyRetrieval=true'), { status: 0 });
    await sql(`drop user ${name}`);
  },
);

t.test(
  'the first URL that connects is used, and an error hides the password',
  skipUnlessRunning('mysql'),
  async (t) => {
    const { env, server } = await createMysqlDatabase(t);
    const silent = await startTcpProxy(t, server, () => 'stall');
    const read = (urls) => runShell(`mysql-read ${urls} --timeout 1 --sql 'select 1 as n' --plain`, { env });
    const socketUrl = `mysql:///?socket=${server.socket}`;
    t.has(await read(`--url mysql://:${silent.port} --url '${socketUrl}'`), { status: 0, stdout: '{"n":1}\n' });
    const { status, stderr } = await read('--url mysql://admin:wrong-secret@');
    t.match({ status, stderr }, { status: 1, stderr: /Access denied/ });
    t.notMatch(stderr, 'wrong-secret');
  },
);

t.test(
  'a slow query completes for a user who may not open a second connection',
  skipUnlessRunning('mysql'),
  async (t) => {
    const { env, name, sql } = await createMysqlDatabase(t);
    await sql(`create user ${name} identified by '${env.MYSQL_PWD}' with max_user_connections 1`);
    const read = `mysql-read --url mysql://${name}@/information_schema --sql 'select sleep(4) s' --timeout 1 --plain`;
    t.has(await runShell(read, { env }), { status: 0, stdout: '{"s":0}\n' });
    await sql(`drop user ${name}`);
  },
);
