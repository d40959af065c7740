// An in-memory coordinator with a Hive catalog. It interprets the statements of a load into one table `t (id bigint)`,
// so that the real warehouse, lease, publish and recovery code runs on top of it.
import { moveStagedFile } from '#lib/connectors/ae/staging/move-file.js';
import { QueryError } from '#lib/connectors/ae/trino/errors.js';
import { ClusterWarehouse } from '#lib/connectors/ae/trino/warehouse.js';

const TABLE_NAME = /"hive"\."temp"\."(\w+)/g;
const createQueryError = (errorName, reason) => new QueryError('query', errorName, reason);
const listNames = (sql) => Array.from(sql.matchAll(TABLE_NAME), (match) => match[1]);
/** The partitions that a statement filters by, if it does. */
const parsePartitionFilter = (sql) => /"\$pt" IN \((.*?)\)/.exec(sql)?.[1].match(/\w+/g);

export class FakeCoordinator {
  /** Temporary tables by name. A staging table has `files`, a map from each partition to its ids. */
  tempTables = new Map();
  /** The files of each partition of `t`, each as `{ name, ids }`. */
  partitions = new Map();
  /** The writes that `system.runtime.queries` lists, by id. */
  queries = new Map();
  #transactions = new Map();
  #sequence = 1_000_000;

  /** `isOnS3` makes it reject an INSERT that follows a DELETE in one transaction, as Trino does there. */
  constructor({ isOnS3, hasMoves }) {
    Object.assign(this, { isOnS3, hasMoves });
    this.recreateTable();
    this.insert('d', [1, 2, 3]);
    this.insert('e', [1]);
  }

  createId() {
    return String(this.#sequence++);
  }

  recreateTable() {
    this.creationId = this.createId();
    this.partitions.clear();
  }

  insert(partition, ids, name = this.createId()) {
    if (ids.length > 0) this.partitions.getOrInsert(partition, []).push({ name, ids });
  }

  getIds(partition) {
    return (this.partitions.get(partition) ?? []).flatMap(({ ids }) => ids).sort((left, right) => left - right);
  }

  /** Starts a write to `t`, which reads its input and the clock at once. Returns the function that commits it. */
  startWrite(sql, transaction) {
    if (sql === 'COMMIT') {
      const changes = this.#getTransaction(transaction);
      this.#transactions.delete(transaction);
      return () => changes.forEach((change) => change());
    }
    const isLate = Date.now() >= Number(/now\(\)\) < (\d+)/.exec(sql)?.[1] ?? Infinity);
    const partitions = parsePartitionFilter(sql);
    if (sql.startsWith('DELETE')) {
      if (isLate) throw createQueryError('NOT_SUPPORTED', 'only supported for transactional tables');
      return () => partitions.forEach((partition) => this.partitions.delete(partition));
    }
    const files = [...this.#getTempTable(listNames(sql)[1]).files].filter(
      ([partition]) => !isLate && (partitions?.includes(partition) ?? true),
    );
    const updateCount = files.flatMap(([, ids]) => ids).length;
    return Object.assign(() => files.forEach(([partition, ids]) => this.insert(partition, ids)), { updateCount });
  }

  /** Runs any statement whose effect is immediate or private to a transaction. */
  execute(sql, transaction) {
    const [name] = listNames(sql);
    if (sql === 'START TRANSACTION') {
      const id = `0-${this.createId()}`;
      this.#transactions.set(id, []);
      return { transaction: id };
    }
    if (transaction) return this.#executeInTransaction(sql, transaction);
    if (sql.includes('$properties')) {
      const { creationId } = name === 't' ? this : this.#getTempTable(name);
      return { columnNames: ['presto_query_id'], rows: [[creationId]] };
    }
    if (sql.startsWith('CREATE TABLE')) {
      const files = this.#evaluateSelect(sql);
      const note = /CAST\('(.*)' AS varchar\) AS note/.exec(sql)?.[1];
      this.tempTables.getOrInsert(name, { files, note, creationId: this.createId() });
      return { updateCount: [...files.values()].flat().length };
    }
    if (sql.startsWith('DROP TABLE')) this.tempTables.delete(name);
    else if (sql.startsWith('CALL')) this.queries.get(/'(\d+)'/.exec(sql)[1]).state = 'FAILED';
    else return { rows: this.#runQuery(sql, name).map((row) => row.map((value) => value?.toString() ?? null)) };
    return {};
  }

  /** The query of a CREATE TABLE is `VALUES` followed by the files as JSON, or the merge of an upsert by `id`. */
  #evaluateSelect(sql) {
    if (!sql.includes('UNION ALL')) return new Map(JSON.parse(/AS VALUES (.*)/.exec(sql)?.[1] ?? '[]'));
    const { files } = this.#getTempTable(listNames(sql).findLast((name) => name !== 't'));
    const mergeIds = (partition, ids) => [...this.getIds(partition).filter((id) => !ids.includes(id)), ...ids];
    return new Map(files.entries().map(([partition, ids]) => [partition, mergeIds(partition, ids)]));
  }

  #executeInTransaction(sql, transaction) {
    const changes = this.#getTransaction(transaction);
    if (sql === 'ROLLBACK') this.#transactions.delete(transaction);
    if (!/^(INSERT|DELETE)/.test(sql)) return {};
    if (this.isOnS3 && changes.length > 0) throw createQueryError('NOT_SUPPORTED', 'modified in the same transaction');
    changes.push(this.startWrite(sql));
    return { updateCount: changes.at(-1).updateCount };
  }

  #runQuery(sql, name) {
    if (sql === 'SELECT 1') return [[1]];
    if (sql.startsWith('SHOW COLUMNS')) {
      return [
        ['id', 'bigint', '', ''],
        ['$pt', 'varchar', 'partition key', ''],
      ];
    }
    if (sql.startsWith('SHOW CREATE')) return [["CREATE TABLE t (id bigint) WITH (format = 'ORC')"]];
    if (sql.includes('information_schema')) {
      return ['t', ...this.tempTables.keys()].map((table) => [Date.now() / 1000, table]);
    }
    if (sql.includes('system.runtime.queries')) {
      const isListed = ({ owner, state }) => sql.includes(owner) && (state === 'RUNNING' || !sql.includes('NOT IN'));
      return [...this.queries].filter(([, query]) => isListed(query)).map(([id, { state }]) => [id, state]);
    }
    if (sql.startsWith('SELECT max(note)')) return [[this.#getTempTable(name).note]];
    if (!sql.startsWith('SELECT count(')) throw new Error(`unexpected statement: ${sql}`);
    const idsByPartition =
      name === 't'
        ? parsePartitionFilter(sql).map((partition) => [partition, this.getIds(partition)])
        : [...this.#getTempTable(name).files];
    return idsByPartition
      .filter(([, ids]) => ids.length > 0)
      .map(([partition, ids]) => {
        const digest = sql.includes('"$path"')
          ? this.partitions.get(partition).map((file) => file.name)
          : ids.toSorted();
        return [ids.length, partition, digest];
      });
  }

  #getTempTable(name) {
    if (!this.tempTables.has(name)) throw createQueryError('TABLE_NOT_FOUND', `Table ${name} does not exist`);
    return this.tempTables.get(name);
  }

  #getTransaction(id) {
    if (!this.#transactions.has(id)) throw createQueryError('UNKNOWN_TRANSACTION', `Unknown transaction ID: ${id}`);
    return this.#transactions.get(id);
  }
}

/**
 * One process's connection. It awaits `reachStep(phase, sql, query)` before a statement arrives ('sent'), while a write
 * to `t` is listed and not yet committed ('running'), and before the response arrives ('done').
 */
function createFakeClient(coordinator, owner, reachStep) {
  async function runWrite(sql, { transaction, onAccepted }) {
    const commit = coordinator.startWrite(sql, transaction);
    const query = { id: coordinator.createId(), owner, state: 'RUNNING' };
    query.finish = () => {
      if (query.state !== 'RUNNING') return;
      commit();
      query.state = 'FINISHED';
    };
    coordinator.queries.set(query.id, query);
    onAccepted?.(query.id);
    await reachStep('running', sql, query);
    query.finish();
    if (query.state === 'FAILED') throw createQueryError('ADMINISTRATIVELY_KILLED', 'Query killed');
    return { updateCount: commit.updateCount };
  }

  async function run(sql, options) {
    await reachStep('sent', sql);
    try {
      const isWrite = options.transaction ? sql === 'COMMIT' : /^(INSERT|DELETE)/.test(sql);
      const outcome = isWrite ? await runWrite(sql, options) : coordinator.execute(sql, options.transaction);
      return { rows: [], ...outcome };
    } finally {
      await reachStep('done', sql);
    }
  }

  return { owner, timeDigits: 3, settings: { catalog: 'hive', properties: {} }, run };
}

/** The storage under the coordinator. A path is `TABLE/PARTITION`, followed in `t` by `/` and the file's name. */
function createFakeStorage(coordinator, reachStep) {
  function findFile(path) {
    const [table, partition, name] = path.split('/');
    if (table === 't') return coordinator.partitions.get(partition)?.find((file) => file.name === name);
    const ids = coordinator.tempTables.get(table)?.files.get(partition);
    return ids && { ids };
  }

  function removeFile(path) {
    const [table, partition, name] = path.split('/');
    const files = coordinator.partitions.get(partition) ?? [];
    if (table !== 't') coordinator.tempTables.get(table)?.files.delete(partition);
    else {
      coordinator.partitions.set(
        partition,
        files.filter((file) => file.name !== name),
      );
    }
  }

  async function runRequest(request, apply) {
    await reachStep('sent', request);
    try {
      apply();
    } finally {
      await reachStep('done', request);
    }
  }

  return {
    async getStatus(path) {
      const file = findFile(path);
      return file && { sizeBytes: file.ids.length, version: String(file.ids) };
    },
    move: (sourcePath, targetPath) =>
      runRequest(`MOVE ${sourcePath}`, () => {
        const source = findFile(sourcePath);
        if (!source) throw new Error(`${sourcePath} does not exist`);
        const [, partition, name] = targetPath.split('/');
        [sourcePath, targetPath].forEach(removeFile);
        coordinator.insert(partition, source.ids, name);
      }),
    remove: ([path]) => runRequest(`REMOVE ${path}`, () => removeFile(path)),
  };
}

/** One process's warehouse. With `hasMoves`, it publishes by move the rows that it staged, as the file route does. */
export function createFakeWarehouse(coordinator, reachStep) {
  const client = createFakeClient(coordinator, coordinator.createId(), reachStep);
  const warehouse = new ClusterWarehouse(client, 'temp', { route: 'sql' });
  const storage = createFakeStorage(coordinator, reachStep);
  warehouse.prepareMoves = async ({ staging, rowCounts }, _table, mode) =>
    [...rowCounts.keys()].flatMap((partition) => {
      const oldFiles = mode === 'append' ? [] : (coordinator.partitions.get(partition) ?? []);
      if (!coordinator.hasMoves || staging.endsWith('_derived') || oldFiles.length > 1) return [];
      const targetPath = `t/${partition}/${oldFiles[0]?.name ?? staging}`;
      return { partition, apply: (fence) => moveStagedFile(storage, `${staging}/${partition}`, targetPath, fence) };
    });
  warehouse.removeAppendedFiles = async ({ staging, rowCounts }) => {
    for (const partition of rowCounts.keys()) await storage.remove([`t/${partition}/${staging}`]);
  };
  return warehouse;
}
