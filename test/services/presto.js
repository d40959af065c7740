import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createServiceDirectory, findFreePort, LOOPBACK } from './daemon.js';
import { buildHiveCatalog, installEngine, prepareCatalog, SHARED_TIME_ZONE, startNode } from './query-engine.js';

function compileLauncher(directory) {
  const { prefix, jars } = installEngine('presto');
  const source = fileURLToPath(new URL('PrestoOnLoopback.java', import.meta.url));
  mkdirSync(join(directory, 'classes'));
  execFileSync(join(prefix, 'bin/javac'), ['-proc:none', '-cp', jars, '-d', join(directory, 'classes'), source]);
  return 'PrestoOnLoopback';
}

export async function startPresto({ fullSpeed, timeZone = SHARED_TIME_ZONE }) {
  const directory = createServiceDirectory('presto');
  const port = await findFreePort();
  const server = `${LOOPBACK}:${port}`;
  const pid = await startNode({
    engine: 'presto',
    mainClass: compileLauncher(directory),
    directory,
    port,
    fullSpeed,
    timeZone,
    plugins: ['hive-hadoop2', 'tpch'],
    config: { coordinator: true, 'node-scheduler.include-coordinator': true, 'discovery-server.enabled': true },
    files: {
      'catalog/tpch.properties': { 'connector.name': 'tpch' },
      'catalog/hive.properties': buildHiveCatalog(`file://${join(directory, 'warehouse')}`, {
        'connector.name': 'hive-hadoop2',
        'hive.allow-drop-table': true,
        'hive.allow-rename-table': true,
        'hive.allow-add-column': true,
        'hive.temporary-staging-directory-path': join(directory, 'tmp'),
      }),
    },
    isReady: () => prepareCatalog(server, 'hive'),
  });
  return { pid, directory, host: LOOPBACK, port, server };
}
