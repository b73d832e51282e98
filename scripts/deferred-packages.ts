// Loading is most of a short run. These modules are in the bundle, and are run only when a name of theirs is first used.
import { join } from 'node:path';
import type { OnResolveArgs, Plugin } from 'esbuild';

const PACKAGES =
  /^(@grpc\/(grpc-js|proto-loader)|js-yaml|jsonc-parser|chalk|tar-stream|node:(os|timers\/promises|child_process|net|zlib|readline|crypto|stream(\/promises)?))$/;

/** What the packages load and podres seldom has them use: commander's subprocesses, and grpc-js's proxies and names. */
const OF_PACKAGES = /^(node:)?(child_process|dns|http|os|url|zlib)$/;

/** Most runs need only one kind of source, and `list` needs no check and little evidence. */
const OWN = [
  /\/src\/collect\/(objects|bundle\/source|node\/socket-errors)\.ts$/,
  /\/src\/workflows\/diff\/around-command\.ts$/,
  /\/src\/evidence\/(\w+\/index|allocatable|checkpoints|node|slices|claims|hardware|events)\.ts$/,
  /\/src\/collect\/node\/evidence\/(runtime\/index|checkpoints|config|hardware|pods-api|journal)\.ts$/,
  /\/src\/analysis\/checks\/(run|duplicate-entries|request-unmet)\.ts$/,
  /\/src\/(view\/node-view|analysis\/(incidents\/(incidents|facts)|report\/omissions)|render\/(pod-table|incident|metrics))\.ts$/,
];

const NAMESPACE = 'deferred';

function deferredName({ path, importer, resolveDir }: OnResolveArgs): string | null {
  if (importer.includes('node_modules/')) return OF_PACKAGES.test(path) ? path : null;
  if (PACKAGES.test(path)) return path;
  const file = join(resolveDir, path);
  return OWN.some((pattern) => pattern.test(file)) ? file : null;
}

/** A module with the same names, each a getter. */
async function standInFor(name: string): Promise<string> {
  const getters = Object.keys(await import(name)).map(
    (key) => `get ${JSON.stringify(key)}() { return load()[${JSON.stringify(key)}]; }`,
  );
  const load = `let loaded; const load = () => (loaded ??= require(${JSON.stringify(name)}));`;
  return `${load} module.exports = { ${getters.join(', ')} };`;
}

export const deferredPackages: Plugin = {
  name: 'deferred-packages',
  setup(bundler): void {
    bundler.onResolve({ filter: /./, namespace: 'file' }, (request) => {
      const path = deferredName(request);
      return path === null ? undefined : { path, namespace: NAMESPACE };
    });
    bundler.onLoad({ filter: /./, namespace: NAMESPACE }, async ({ path }) => ({
      contents: await standInFor(path),
      resolveDir: '.',
    }));
  },
};
