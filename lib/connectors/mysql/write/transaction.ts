/** The steps of a load that are the same whether or not its rows were first checked in a trial table. */
import { createHash } from 'node:crypto';
import { ConnectionLostError, throwAfterCommit } from '../../../sql/errors.js';
import { runStatements } from '../../../sql/scripts.js';
import { CommandError, PostCommitError } from '../../../util/errors.js';
import { LOCK_TIMEOUT_SECONDS, type Session } from '../connection/session.js';
import { quoteLiteral } from '../dialect.js';
import type { CatalogTable } from './catalog.js';
import type { ScriptPlan } from './scripts.js';

/** Without NO_AUTO_VALUE_ON_ZERO, an id of 0 would be replaced. */
const REQUIRED_MODES = ['STRICT_ALL_TABLES', 'NO_AUTO_VALUE_ON_ZERO'];
/** These change the meaning of our literals, or the output of SHOW CREATE TABLE. */
const INCOMPATIBLE_MODE = /^(?:NO_BACKSLASH_ESCAPES|EMPTY_STRING_IS_NULL|ANSI(?:_QUOTES)?|ORACLE|NO_\w+_OPTIONS)$/;
const REJECTS_ZERO_DATES = /^(?:NO_ZERO_(?:IN_)?DATE|TRADITIONAL)$/;

/** Switches between the user's `sql_mode`, for their statements, and a strict one, for the rows. */
export class SqlModes {
  private readonly session: Session;
  private userMode = '';
  private strictModes: string[] = [];

  constructor(session: Session) {
    this.session = session;
  }

  async useStrictMode(): Promise<void> {
    const [[mode]] = await this.session.query('select @@sql_mode');
    this.userMode = mode!;
    const compatible = this.userMode.split(',').filter((name) => name && !INCOMPATIBLE_MODE.test(name));
    this.strictModes = [...compatible, ...REQUIRED_MODES];
    await this.setMode(this.strictModes.join(), ', sql_notes = 1');
  }

  /** Runs DDL that repeats or alters an existing definition, in which a default may be a zero date. */
  async allowZeroDates<T>(operation: () => Promise<T>): Promise<T> {
    await this.setMode(this.strictModes.filter((name) => !REJECTS_ZERO_DATES.test(name)).join());
    try {
      return await operation();
    } finally {
      await this.setMode(this.strictModes.join());
    }
  }

  /** Runs the user's statements under their own mode, and returns to the strict one. */
  async runUserStatements(statements: readonly string[]): Promise<void> {
    if (statements.length === 0) return;
    await this.setMode(this.userMode);
    await runStatements(this.session, statements);
    await this.session.restoreCharacterSets();
    await this.useStrictMode();
  }

  private async setMode(mode: string, otherAssignments = ''): Promise<void> {
    await this.session.execute(`set sql_mode = ${quoteLiteral(mode)}${otherAssignments}`);
  }
}

/** Two loads that each delete and then insert could otherwise deadlock, or both keep their rows. */
export async function excludeOtherLoads(session: Session, table: CatalogTable): Promise<void> {
  // A lock name has at most 64 characters.
  const name = `datax-pipes:${createHash('sha1').update(table.sql.toLowerCase()).digest('hex')}`;
  const [[isLocked]] = await session.query(`select get_lock('${name}', ${LOCK_TIMEOUT_SECONDS})`);
  if (isLocked === '1') return;
  throw new CommandError(`timed out after ${LOCK_TIMEOUT_SECONDS} s waiting for another load of ${table.name}`);
}

export async function commitLoad(session: Session, modes: SqlModes, scripts: ScriptPlan): Promise<void> {
  await modes.runUserStatements(scripts.afterRows);
  await session.execute('commit and no chain no release').catch((cause: unknown) => {
    if (!(cause instanceof ConnectionLostError)) throw cause;
    const message = `${cause.message}; the load may or may not be committed; check the table before loading again`;
    throw new PostCommitError(message, { cause });
  });
  if (scripts.afterCommit.length === 0) return;
  await modes.runUserStatements(['set autocommit = 1', ...scripts.afterCommit]).catch(throwAfterCommit);
}
