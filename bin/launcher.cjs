#!/usr/bin/env node
// The build copies this file to dist/NAME.cjs for each command in the registry.
// It is ES5, because it must report the version of a Node that cannot parse the bundles.
var name = require('path').basename(__filename, '.cjs');

if (parseInt(process.versions.node, 10) >= 26) {
  // Node reads a source map only when it loads the module, which is before the options are parsed.
  if (process.env.DATAX_VERBOSE || process.argv.includes('--verbose')) {
    require('node:module').setSourceMapsSupport(true, { nodeModules: true });
  }
  // DuckDB blocks a thread of libuv's pool while its rows are consumed, so a pool below the default can deadlock.
  if (process.env.UV_THREADPOOL_SIZE !== undefined && !(process.env.UV_THREADPOOL_SIZE >= 4)) {
    delete process.env.UV_THREADPOOL_SIZE;
  }
  // Node's default location is a predictable path in the shared temporary directory.
  // If the installation is read-only, the command runs without a cache.
  require('node:module').enableCompileCache(__dirname + '/.compile-cache');
  require('./bundles/' + name + '.cjs');
} else {
  console.error(
    '%s: requires Node.js 26 or later, but %s is version %s',
    name,
    process.execPath,
    process.versions.node,
  );
  // An empty script would succeed under `| sh`.
  if (name === 'datax-compile') console.log('exit 1 # the job did not compile');
  process.exitCode = 1;
}
