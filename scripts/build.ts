// Builds dist/: the bundle, its launcher and code cache, the JSON Schemas and the licences of what is bundled.
import { createHash } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { type BuildOptions, build } from 'esbuild';
import { unicodeEscape } from '../src/render/terminal.ts';
import { writeCodeCaches } from './code-cache.ts';
import { deferredPackages } from './deferred-packages.ts';
import { grpcDates } from './grpc-dates.ts';
import { writeLicences } from './licences.ts';
import { writeSchemas } from './schemas.ts';

const BUNDLE = 'dist/podres.cjs';

const COMMON: BuildOptions = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'cjs',
  logLevel: 'warning',
  // A script that is compiled from a cache, or is part of an executable, cannot use import().
  supported: { 'dynamic-import': false },
};

rmSync('dist', { recursive: true, force: true });

const { metafile } = await build({
  ...COMMON,
  entryPoints: ['src/cli/main.ts'],
  outfile: BUNDLE,
  metafile: true,
  // The main file of jsonc-parser loads its parts in a way that a bundler cannot follow.
  alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
  plugins: [deferredPackages, grpcDates],
  minify: true,
  legalComments: 'none',
  lineLimit: 400,
  banner: { js: '(function podresBundle() {' },
  footer: { js: '})();' },
});

// The launcher reads it as ASCII, which is quicker. esbuild escapes other characters in strings, but not in patterns.
const bundle = readFileSync(BUNDLE, 'utf8').replaceAll(/[\u0080-\uffff]/g, unicodeEscape);
writeFileSync(BUNDLE, bundle);
await build({
  ...COMMON,
  entryPoints: ['src/cli/launcher.ts'],
  outfile: 'dist/launcher.cjs',
  define: { BUNDLE_HASH: JSON.stringify(createHash('sha256').update(bundle).digest('hex').slice(0, 16)) },
});
writeLicences(Object.keys(metafile.inputs), 'dist/THIRD-PARTY-LICENSES.txt');
writeSchemas('dist/schemas');

await writeCodeCaches();
