// Runs the bundle with V8's code cache from the build, which saves compiling it at each start.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';

/** Set by the build. V8 would accept the cache of any source of the same length, so the name has to tell them apart. */
declare const BUNDLE_HASH: string;

/** The cache with grpc-js in it takes longer to load. A wrong guess costs only time. */
function mayDial(args: string[]): boolean {
  const readsFiles = /^(diff [^-]\S* [^-]|(list|check) [^-])/.test(args.join(' '));
  return !readsFiles && !args.includes('--help');
}

const variant = mayDial(process.argv.slice(2)) ? 'live' : 'files';
const bundle = join(__dirname, 'podres.cjs');
const cache = join(__dirname, `podres-${BUNDLE_HASH}-${variant}-${process.version}-${process.arch}.cache`);

function readCache(): Buffer | undefined {
  try {
    return readFileSync(cache);
  } catch {
    return undefined;
  }
}

const source = `(function (require) {${readFileSync(bundle, 'utf8')}\n})`;
const script = new Script(source, { filename: bundle, cachedData: readCache() });
// The build sets this for a few real runs, so that the cache also has the functions that are compiled on first use.
if (process.env.PODRES_WRITE_CODE_CACHE) process.on('exit', () => writeFileSync(cache, script.createCachedData()));
script.runInThisContext()(require);
