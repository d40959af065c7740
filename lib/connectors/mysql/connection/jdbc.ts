/** The parameters of Connector/J and MariaDB's driver, translated to the settings of the mysql client. */
import { UsageError } from '../../../util/errors.js';

/** All keys in this file are in lowercase, without hyphens and underscores. */
const SETTINGS_BY_KEY = new Map([
  ['user', 'user'],
  ['password', 'password'],
  ['host', 'host'],
  ['port', 'port'],
  ['database', 'database'],
  ['dbname', 'database'],
  ['socket', 'socket'],
  ['localsocket', 'socket'],
  ['sslca', 'ssl-ca'],
  ['serversslcert', 'ssl-ca'],
  ['sslcert', 'ssl-cert'],
  ['sslkey', 'ssl-key'],
  ['getserverpublickey', 'get-server-public-key'],
  ['allowpublickeyretrieval', 'get-server-public-key'],
  ['sessionvariables', 'session-variables'],
]);
const MARIADB_SSL_MODES = new Map([
  ['disable', 'disabled'],
  ['trust', 'required'],
  ['verify-full', 'verify_identity'],
]);

const TRUE = /^(?:true|yes|1)$/i;
const FALSE = /^(?:false|no|0)$/i;

/** Parameters that change values, each with the settings under which it does not. */
const VALUE_PARAMETERS = new Map([
  ['tinyint1isbit', FALSE],
  ['zerodatetimebehavior', /^convert_?to_?null$/i],
  ['usetimezone', FALSE],
  ['uselegacydatetimecode', TRUE],
  ['connectiontimezone', /^local$/i],
  ['forceconnectiontimezonetosession', FALSE],
  ['timezone', /^disabled?$/i],
  ['padcharswithspace', FALSE],
  ['blobsarestrings', FALSE],
  ['functionsneverreturnblobs', FALSE],
  ['useblobtostoreutf8outsidebmp', FALSE],
  ['maxrows', /^(?:-1|0)$/],
]);
const TLS_SWITCHES = ['sslmode', 'usessl', 'requiressl', 'verifyservercertificate', 'trustservercertificate'];
const SECURITY_KEY = /ssl|^tls|tls(?:protocol|version)|cert|(?:key|trust)store|socks|socketfactory|rsapublickey|auth/;

/** As in the drivers, other parameters have no effect. One that would change values or security is an error. */
export function translateJdbcParameters(parameters: readonly [string, string][]): [string, string][] {
  const toKey = (name: string): string => name.toLowerCase().replaceAll(/[-_]/g, '');
  const valuesByKey = new Map(parameters.map(([name, value]) => [toKey(name), value]));
  const settings = parameters.flatMap(([name, value]): [string, string][] => {
    const key = toKey(name);
    const setting = SETTINGS_BY_KEY.get(key);
    if (setting) return [[setting, value]];
    if (VALUE_PARAMETERS.get(key)?.test(value) === false) {
      throw new UsageError(`the URL's parameter ${name} would change values, and is not supported; remove it`);
    }
    // TLS 1.2 is the oldest version that Node negotiates.
    const allowsTls12 = /^(?:enabled(?:tls|ssl)protocol|tlsversion)/.test(key) && /\bTLSv1\.2\b/i.test(value);
    if (SECURITY_KEY.test(key) && !TLS_SWITCHES.includes(key) && !allowsTls12) {
      throw new UsageError(
        'the URL has an unsupported security parameter; use only useSSL, sslMode, and ssl-ca, ssl-cert and ssl-key with PEM files',
      );
    }
    return [];
  });
  return [...settings, ['ssl-mode', getSslMode(valuesByKey)]];
}

/** Returns an empty string if the URL does not choose a mode. */
function getSslMode(valuesByKey: ReadonlyMap<string, string>): string {
  const mode = valuesByKey.get('sslmode');
  if (mode) return MARIADB_SSL_MODES.get(mode.toLowerCase()) ?? mode;
  const getSwitch = (key: string): boolean | undefined => {
    const value = valuesByKey.get(key);
    if (value === undefined) return undefined;
    if (TRUE.test(value) || FALSE.test(value)) return TRUE.test(value);
    throw new UsageError(`the URL's parameter ${key}: expected true or false`);
  };
  const [usesSsl, requiresSsl, verifies, trusts] = TLS_SWITCHES.slice(1).map(getSwitch);
  if (usesSsl === false && !requiresSsl) return 'disabled';
  // Connector/J 5.1, DataX's default, verifies the certificate once useSSL is given.
  if (verifies ?? (usesSsl && !trusts)) return 'verify_ca';
  return usesSsl || requiresSsl ? 'required' : '';
}
