// Builds dist/: the bundle, its launcher and code cache, the JSON Schemas and the licences of what is bundled.
import { createHash } from 'node:crypto';
import { readFileSync, rmSync } from 'node:fs';
import { build } from 'esbuild';
import { FOR_NODE, writeBundle } from './bundle.ts';
import { writeCodeCache } from './code-cache.ts';
import { writeLicences } from './licences.ts';
import { writeSchemas } from './schemas.ts';

const BUNDLE = 'dist/podres.cjs';

rmSync('dist', { recursive: true, force: true });

const metafile = await writeBundle('src/cli/main.ts', BUNDLE);

const bundle = readFileSync(BUNDLE);
await build({
  ...FOR_NODE,
  entryPoints: ['src/cli/launcher.ts'],
  outfile: 'dist/launcher.cjs',
  define: { BUNDLE_HASH: JSON.stringify(createHash('sha256').update(bundle).digest('hex').slice(0, 16)) },
});
writeLicences(Object.keys(metafile.inputs), 'dist/THIRD-PARTY-LICENSES.txt');
writeSchemas('dist/schemas');

await writeCodeCache();
