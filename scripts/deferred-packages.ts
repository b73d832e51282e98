// Loading is most of a short run. These packages are in the bundle, and are run only when a name of theirs is first used.
import type { Plugin } from 'esbuild';

const DEFERRED =
  /^(@grpc\/(grpc-js|proto-loader)|js-yaml|jsonc-parser|chalk|tar-stream|node:(os|child_process|net|zlib|readline|crypto|stream(\/promises)?))$/;

/** What the packages load and podres never has them use: commander's subprocesses, and grpc-js's proxies and names. */
const UNUSED = /^(node:)?(child_process|dns|http|os|url|zlib)$/;

const NAMESPACE = 'deferred';

/** A module with the package's names, each a getter. */
async function standInFor(name: string): Promise<string> {
  const getters = Object.keys(await import(name)).map(
    (key) => `get ${JSON.stringify(key)}() { return require(${JSON.stringify(name)})[${JSON.stringify(key)}]; }`,
  );
  return `module.exports = { ${getters.join(', ')} };`;
}

export const deferredPackages: Plugin = {
  name: 'deferred-packages',
  setup(bundler): void {
    bundler.onResolve({ filter: /^[^.]/ }, ({ path, importer, namespace }) => {
      const deferred = importer.includes('node_modules/') ? UNUSED : DEFERRED;
      return namespace !== NAMESPACE && deferred.test(path) ? { path, namespace: NAMESPACE } : undefined;
    });
    bundler.onLoad({ filter: /./, namespace: NAMESPACE }, async ({ path }) => ({
      contents: await standInFor(path),
      resolveDir: '.',
    }));
  },
};
