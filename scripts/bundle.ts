// How an entry and its packages become one script.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { type BuildOptions, build, type Metafile, type Plugin } from 'esbuild';
import { deferredPackages } from './deferred-packages.ts';

export const FOR_NODE: BuildOptions = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'cjs',
  logLevel: 'warning',
  // A script that is compiled from a cache, or is part of an executable, cannot use import().
  supported: { 'dynamic-import': false },
};

/**
 * grpc-js adds its back-off to a date in local time. That loads the time zones, which takes an eighth of the
 * executable's short runs. The same sum in UTC gives the same moment.
 */
const grpcDates: Plugin = {
  name: 'grpc-dates',
  setup(bundler): void {
    const path = createRequire(import.meta.url).resolve('@grpc/grpc-js/build/src/backoff-timeout.js');
    const original = readFileSync(path, 'utf8');
    const contents = original.replaceAll(/\.([gs]et)Milliseconds\(/g, '.$1UTCMilliseconds(');
    if (contents === original) throw new Error('grpc-js no longer uses local time for its back-off: delete grpcDates.');
    bundler.onLoad({ filter: /backoff-timeout\.js$/ }, (file) => (file.path === path ? { contents } : undefined));
  },
};

/** Without `plugins`, the packages are as their makers ship them. */
export async function writeBundle(
  entry: string,
  outfile: string,
  plugins: Plugin[] = [deferredPackages, grpcDates],
): Promise<Metafile> {
  const { metafile } = await build({
    ...FOR_NODE,
    entryPoints: [entry],
    outfile,
    metafile: true,
    // The main file of jsonc-parser loads its parts in a way that a bundler cannot follow.
    alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
    plugins,
    minify: true,
    legalComments: 'none',
    lineLimit: 400,
    banner: { js: '(function podresBundle() {' },
    footer: { js: '})();' },
  });
  return metafile;
}
