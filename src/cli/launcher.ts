// Runs the bundle with V8's code cache from the build, which saves compiling it at each start.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';

/** Set by the build. V8 accepts the cache of any source of the same length, so the file name includes a hash. */
declare const BUNDLE_HASH: string;

const bundle = join(__dirname, 'podres.cjs');
const cache = join(__dirname, `podres-${BUNDLE_HASH}-${process.version}-${process.arch}.cache`);

function readCache(): Buffer | undefined {
  try {
    return readFileSync(cache);
  } catch {
    return undefined;
  }
}

const script = new Script(readFileSync(bundle, 'utf8'), { filename: bundle, cachedData: readCache() });
// The build sets this for a few real runs, so that the cache also has the functions that are compiled on first use.
if (process.env.PODRES_WRITE_CODE_CACHE) process.on('exit', () => writeFileSync(cache, script.createCachedData()));
// The bundle expects a global `require`, as under `node -`.
globalThis.require = require;
script.runInThisContext();
