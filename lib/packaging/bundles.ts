/** Bundling pins every dependency, and one CommonJS file starts in half the time of a graph of ES modules. */
import { createRequire } from 'node:module';
import { basename } from 'node:path';
import { build, type BuildOptions, type Plugin } from 'esbuild';

/** Large libraries, with their own build options. Each is a separate file, which only a run that needs it loads. */
const VENDOR_LIBRARIES: Record<string, BuildOptions> = {
  '@aws-sdk/client-s3': {},
  '@aws-sdk/lib-storage': {},
  // Its hundreds of modules take several times longer to load than the native library.
  '@duckdb/node-api': {},
  'csv-parse/sync': {},
  'csv-stringify/sync': {},
  'iconv-lite': {},
  mysql2: {},
  ndjson: {},
  // pg constructs a Response to detect Cloudflare Workers, which would load all of Node's fetch implementation.
  pg: { define: { Response: 'undefined' } },
  re2js: {},
  'trino-client': {},
  yaml: {},
  // Importers take `module.exports` as the default export of a CommonJS file.
  yargs: { footer: { js: 'module.exports = module.exports.default;' } },
  yauzl: {},
};

/** The entry points of worker threads. Each keeps its file name, so it is beside its caller here as in build/lib. */
const WORKER_MODULES = [
  'compression/bzip2-worker.js',
  'formats/jsonl/inference-worker.js',
  'formats/parquet/write/row-group-worker.js',
];

const getVendorName = (library: string): string => library.replace('@', '').replace('/', '-');

/** Bundles build/lib into dist/bundles, and returns the paths of the source files in it. */
export async function buildBundles(commandNames: readonly string[]): Promise<string[]> {
  const { resolve } = createRequire(import.meta.url);
  const inputs = await Promise.all([
    ...commandNames.map((name) =>
      buildBundle(name, {
        stdin: {
          contents: `import { main } from './cli/main.js'; import command from './commands/${name}.js'; main(command);`,
          resolveDir: 'build/lib',
        },
        plugins: [createVendorPlugin('./vendor')],
      }),
    ),
    ...WORKER_MODULES.map((path) =>
      buildBundle(path, {
        entryPoints: [`build/lib/${path}`],
        outfile: `dist/bundles/${basename(path)}`,
        format: 'esm',
        inject: [],
      }),
    ),
    ...Object.entries(VENDOR_LIBRARIES).map(([library, options]) =>
      buildBundle(`vendor/${getVendorName(library)}`, {
        entryPoints: [resolve(library)],
        plugins: [createVendorPlugin('.')],
        ...options,
      }),
    ),
  ]);
  return inputs.flat();
}

/** Resolves an import of a vendor library to its file in `directory`, which is relative to the importing bundle. */
function createVendorPlugin(directory: string): Plugin {
  const filter = new RegExp(`^(${Object.keys(VENDOR_LIBRARIES).join('|')})$`);
  return {
    name: 'vendor',
    setup: (bundler) =>
      bundler.onResolve({ filter }, ({ path }) => ({
        path: `${directory}/${getVendorName(path)}.cjs`,
        external: true,
      })),
  };
}

async function buildBundle(name: string, options: BuildOptions): Promise<string[]> {
  const { metafile } = await build({
    bundle: true,
    outfile: `dist/bundles/${name}.cjs`,
    format: 'cjs',
    platform: 'node',
    target: 'node26',
    external: ['@duckdb/node-bindings', 'pg-native', 'pg-cloudflare'],
    supported: { 'dynamic-import': false },
    inject: ['build/lib/packaging/import-meta-url.js'],
    minifyIdentifiers: !process.env.READABLE_BUILD,
    minifyWhitespace: !process.env.READABLE_BUILD,
    // This inlines constants, so a profile needs it too.
    minifySyntax: true,
    sourcemap: true,
    sourcesContent: false,
    logLevel: 'warning',
    ...options,
    metafile: true,
  });
  return Object.keys(metafile.inputs);
}
