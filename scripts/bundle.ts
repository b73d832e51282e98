// How an entry and its packages become one script.
import { type BuildOptions, build, type Metafile, type Plugin } from 'esbuild';
import { deferredPackages } from './deferred-packages.ts';
import { grpcDates } from './grpc-dates.ts';

export const FOR_NODE: BuildOptions = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'cjs',
  logLevel: 'warning',
  // A script that is compiled from a cache, or is part of an executable, cannot use import().
  supported: { 'dynamic-import': false },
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
