/** The connection parameters of libpq, and which of their values are supported. */
import { quoteValue, UsageError } from '../../../util/errors.js';

/** Each keyword, with its environment variable if it has one. */
export const KEYWORD_VARIABLES = {
  host: 'PGHOST',
  hostaddr: 'PGHOSTADDR',
  port: 'PGPORT',
  dbname: 'PGDATABASE',
  user: 'PGUSER',
  password: 'PGPASSWORD',
  passfile: 'PGPASSFILE',
  service: 'PGSERVICE',
  sslmode: 'PGSSLMODE',
  sslrootcert: 'PGSSLROOTCERT',
  sslcert: 'PGSSLCERT',
  sslkey: 'PGSSLKEY',
  sslpassword: undefined,
  sslcertmode: 'PGSSLCERTMODE',
  sslcrl: 'PGSSLCRL',
  sslcrldir: 'PGSSLCRLDIR',
  sslsni: 'PGSSLSNI',
  sslnegotiation: 'PGSSLNEGOTIATION',
  ssl_min_protocol_version: 'PGSSLMINPROTOCOLVERSION',
  ssl_max_protocol_version: 'PGSSLMAXPROTOCOLVERSION',
  channel_binding: 'PGCHANNELBINDING',
  require_auth: 'PGREQUIREAUTH',
  requirepeer: 'PGREQUIREPEER',
  gssencmode: 'PGGSSENCMODE',
  min_protocol_version: 'PGMINPROTOCOLVERSION',
  replication: undefined,
  options: 'PGOPTIONS',
  client_encoding: 'PGCLIENTENCODING',
  application_name: 'PGAPPNAME',
  fallback_application_name: undefined,
  connect_timeout: 'PGCONNECT_TIMEOUT',
  target_session_attrs: 'PGTARGETSESSIONATTRS',
  load_balance_hosts: 'PGLOADBALANCEHOSTS',
  // These three exist only in pgJDBC.
  currentSchema: undefined,
  readOnly: undefined,
  scramMaxIterations: undefined,
};
export type Keyword = keyof typeof KEYWORD_VARIABLES;
export type ConnectionParameters = Partial<Record<Keyword, string>>;

export const KEYWORDS = Object.keys(KEYWORD_VARIABLES) as Keyword[];
export const SECRET_KEYWORDS: readonly string[] = ['password', 'sslpassword'];
const AUTHENTICATION_METHODS = ['password', 'md5', 'gss', 'sspi', 'scram-sha-256', 'oauth', 'none'];

/** These tune libpq, or apply only to Kerberos authentication, which always fails here. */
const IGNORED =
  /^(?:keepalives\w*|tcp_user_timeout|sslcompression|sslkeylogfile|max_protocol_version|krbsrvname|gsslib|gssdelegation)$/;
/** These select a server or a credential by a mechanism that the driver lacks. The last five are pgJDBC's. */
const UNSUPPORTED =
  /^(?:oauth_\w+|scram_(?:client|server)_key|authenticationPluginClassName|localSocketAddress|socketFactory|sslhostnameverifier|sslpasswordcallback)$/;

const TLS_VERSIONS = ['TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3'];
const SUPPORTED_VALUES: Partial<Record<Keyword, string[]>> = {
  sslmode: ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'],
  sslcertmode: ['disable', 'allow'],
  sslsni: ['0', '1'],
  sslnegotiation: ['postgres', 'direct'],
  ssl_min_protocol_version: TLS_VERSIONS,
  ssl_max_protocol_version: TLS_VERSIONS,
  channel_binding: ['disable', 'prefer', 'require'],
  gssencmode: ['disable', 'allow', 'prefer'],
  min_protocol_version: ['3.0'],
  replication: ['false', 'off', 'no', '0'],
  target_session_attrs: ['any', 'primary', 'standby', 'read-write', 'read-only', 'prefer-standby', 'prefer-primary'],
  load_balance_hosts: ['disable', 'random'],
  readOnly: ['true', 'false'],
};

export function isKeyword(name: string): name is Keyword {
  return Object.hasOwn(KEYWORD_VARIABLES, name);
}

/** Stores one parameter in `parameters`. Returns false if `name` is unknown. */
export function setParameter(parameters: ConnectionParameters, name: string, value: string): boolean {
  if (value && UNSUPPORTED.test(name)) {
    throw new UsageError(`the connection parameter ${name} is not supported; see CONNECTING in pg-read(1)`);
  }
  if (isKeyword(name)) parameters[name] = value;
  if (name === 'requiressl' && value.startsWith('1')) parameters.sslmode = 'require';
  return isKeyword(name) || name === 'requiressl' || IGNORED.test(name) || UNSUPPORTED.test(name);
}

/** Checks each value independently of the others. */
export function validateParameters(parameters: ConnectionParameters): void {
  for (const keyword of KEYWORDS) {
    const value = parameters[keyword];
    if (!value || SECRET_KEYWORDS.includes(keyword)) continue;
    // A wrong separator leaves a password inside another value, which the server's errors would quote.
    if (keyword !== 'options' && /password=|:\/\/.*@/is.test(value)) {
      throw new UsageError(`${keyword} contains a URL or a password (not shown); check the separators ? and &`);
    }
    const expected = findExpectation(keyword, value);
    if (expected === undefined) continue;
    // The value may be the remainder of a password that contains an unescaped separator.
    const hasSecret = (parameters.password ?? parameters.sslpassword) !== undefined;
    throw new UsageError(
      `${keyword}: expected ${expected}${hasSecret || keyword === 'port' ? '' : `, got ${quoteValue(value)}`}`,
    );
  }
}

/** What `value` should have been, or undefined if it is valid. */
function findExpectation(keyword: Keyword, value: string): string | undefined {
  const entries = value.split(',');
  switch (keyword) {
    case 'port':
      return entries.every((port) => /^\d*$/.test(port) && Number(port) <= 65535) ? undefined : 'a number up to 65535';
    case 'connect_timeout':
      return /^\d{1,6}$/.test(value) ? undefined : 'a number of seconds';
    case 'scramMaxIterations':
      return /^\d+$/.test(value) ? undefined : 'an integer';
    case 'require_auth': {
      const methods = AUTHENTICATION_METHODS.map((method) => (value.startsWith('!') ? `!${method}` : method));
      return entries.every((entry) => methods.includes(entry)) ? undefined : `a list of ${methods.join(', ')}`;
    }
    default: {
      const values = SUPPORTED_VALUES[keyword];
      return !values || values.includes(value) ? undefined : `one of ${values.join(', ')}`;
    }
  }
}
