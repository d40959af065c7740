/** The client settings of an option file such as ~/.my.cnf. */
import { readdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { describeSystemError, UsageError } from '../../../util/errors.js';
import { readTextFile } from '../../../util/text-file.js';
import { type ConnectionConfig, isSettingName, parseSetting } from './config.js';

const CLIENT_GROUPS = new Set(['client', 'client-server', 'client-mariadb', 'mysql']);
const MAX_INCLUDE_DEPTH = 10;
const ESCAPES: Record<string, string> = { b: '\b', t: '\t', n: '\n', r: '\r', s: ' ' };
const UNSUPPORTED_OPTION = /^(?:ssl-|tls-|server-public-key-path$|login-path$)/;

/** A later value takes precedence. No error quotes a line, which may contain a password. */
export function readOptionFile(path: string, depth = 0): ConnectionConfig {
  if (depth > MAX_INCLUDE_DEPTH) throw new UsageError(`${path}: !include is nested over ${MAX_INCLUDE_DEPTH} deep`);
  const config: ConnectionConfig = {};
  let isClientGroup = false;
  for (const [index, line] of readTextFile(path).split('\n').entries()) {
    const [, directive, operand] = /^\s*!(include|includedir)\s+(.*\S)/.exec(line) ?? [];
    const group = /^\s*\[(.*?)\]/.exec(line)?.[1];
    const [, name, value] = /^\s*(\w[\w-]*)\s*(?:=(.*))?/.exec(line) ?? [];
    if (directive) {
      const target = resolve(dirname(path), operand);
      const files = directive === 'include' ? [target] : listOptionFiles(target);
      for (const file of files) Object.assign(config, readOptionFile(file, depth + 1));
    } else if (group !== undefined) {
      isClientGroup = CLIENT_GROUPS.has(group.trim().toLowerCase());
    } else if (name && isClientGroup) {
      const option = name.replaceAll('_', '-').replace(/^loose-/, '');
      applyOption(config, option, value && parseOptionValue(value), `${path}, line ${index + 1}, ${option}`);
    }
  }
  return config;
}

function listOptionFiles(directory: string): string[] {
  try {
    return readdirSync(directory).flatMap((name) => (name.endsWith('.cnf') ? join(directory, name) : []));
  } catch (cause) {
    throw new UsageError(`cannot read ${directory}: ${describeSystemError(cause)}`, { cause });
  }
}

function parseOptionValue(text: string): string {
  const value = /^\s*(["'])((?:\\.|[^\\])*?|.*?)\1\s*(?:#.*)?$/.exec(text)?.[2] ?? text.replace(/#.*/, '').trim();
  return value.replaceAll(/\\([btnrs\\"'])/g, (_, letter: string) => ESCAPES[letter] ?? letter);
}

function applyOption(config: ConnectionConfig, option: string, value: string | undefined, origin: string): void {
  const isEnabled = !/^(?:0|false|off)$/i.test(value ?? '');
  if (option === 'get-server-public-key') {
    config[option] = String(isEnabled);
  } else if (isSettingName(option)) {
    if (value) config[option] = parseSetting(option, value, origin);
  } else if (option === 'ssl-verify-server-cert') {
    if (isEnabled) config['ssl-mode'] = 'verify_identity';
  } else if (option === 'ssl' || option === 'skip-ssl') {
    config['ssl-mode'] ??= isEnabled === (option === 'ssl') ? 'required' : 'disabled';
  } else if (UNSUPPORTED_OPTION.test(option)) {
    throw new UsageError(`${origin}: this security option is not supported; give --defaults-file without it`);
  }
}
