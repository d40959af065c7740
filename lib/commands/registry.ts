/** The only list of commands and job plugins. The executables, man pages and completion scripts follow from it. */
import type { Command } from '../cli/command.js';
import type { Plugin } from '../job/plugin.js';

/** Plugins by their name in a DataX job. */
type PluginTable = Record<string, Plugin>;

interface Entry {
  /** Each is the default export of the file of that name in this directory. */
  commands: string[];
  loadPlugins?: () => Promise<{ readers: PluginTable; writers: PluginTable }>;
}

const ENTRIES: Entry[] = [
  { commands: ['pg-read', 'pg-write'], loadPlugins: () => import('../connectors/postgres/plugins.js') },
  { commands: ['mysql-read', 'mysql-write'], loadPlugins: () => import('../connectors/mysql/plugins.js') },
  { commands: [], loadPlugins: loadRdbmsPlugins },
  { commands: ['s3-read', 's3-write'], loadPlugins: () => import('../connectors/file/plugins/s3.js') },
  { commands: ['hdfs-read', 'hdfs-write'], loadPlugins: () => import('../connectors/file/plugins/hdfs.js') },
  { commands: [], loadPlugins: () => import('../connectors/file/plugins/oss.js') },
  { commands: ['stream-read', 'stream-write'], loadPlugins: () => import('../connectors/synthetic/plugins.js') },
  { commands: ['file-read', 'file-write'], loadPlugins: () => import('../connectors/file/plugins/txtfile.js') },
  { commands: ['ae-read', 'ae-table', 'ae-table-write'], loadPlugins: () => import('../connectors/ae/plugins.js') },
  { commands: ['rec-cat', 'rec-filter', 'rec-frame', 'rec-transform'] },
  { commands: ['datax-compile', 'datax-run'] },
];

/** These span two connectors, which may not import each other. */
async function loadRdbmsPlugins(): Promise<{ readers: PluginTable; writers: PluginTable }> {
  const { createRdbmsPlugin } = await import('../job/jdbc-plugin.js');
  const mysql = await import('../connectors/mysql/plugins.js');
  const postgres = await import('../connectors/postgres/plugins.js');
  const combine = (mysqlPlugin: Plugin, postgresql: Plugin): Plugin =>
    createRdbmsPlugin({ mysql: mysqlPlugin, mariadb: mysqlPlugin, postgresql });
  return {
    readers: { rdbmsreader: combine(mysql.readers.mysqlreader, postgres.readers.postgresqlreader) },
    writers: { rdbmswriter: combine(mysql.writers.mysqlwriter, postgres.writers.postgresqlwriter) },
  };
}

export const COMMAND_NAMES = ENTRIES.flatMap(({ commands }) => commands).sort();

/** esbuild bundles every file that the template matches, so only the job commands may import this module. */
export async function loadCommand(name: string): Promise<Command> {
  return ((await import(`./${name}.js`)) as { default: Command }).default;
}

/** What a job can use. A command is evaluated only if the job needs it. */
export async function loadRegistry(): Promise<{
  plugins: Record<'reader' | 'writer', ReadonlyMap<string, Plugin>>;
  loadCommand: typeof loadCommand;
}> {
  const modules = await Promise.all(ENTRIES.flatMap(({ loadPlugins }) => loadPlugins?.() ?? []));
  const reader = new Map(modules.flatMap(({ readers }) => Object.entries(readers)));
  const writer = new Map(modules.flatMap(({ writers }) => Object.entries(writers)));
  return { plugins: { reader, writer }, loadCommand };
}
