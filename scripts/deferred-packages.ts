// Loading is most of a short run. These packages are in the bundle, and are run only when a name of theirs is first used.
import type { Plugin } from 'esbuild';

const DEFERRED =
  /^(@grpc\/(grpc-js|proto-loader)|js-yaml|jsonc-parser|chalk|tar-stream|node:(child_process|net|zlib|readline|crypto|stream(\/promises)?))$/;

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
    // Among the packages, only commander loads what it does not need: child_process, and with it most of Node's networking.
    bundler.onResolve({ filter: DEFERRED }, ({ path, importer, namespace }) =>
      namespace === NAMESPACE || /node_modules\/(?!commander\/)/.test(importer)
        ? undefined
        : { path, namespace: NAMESPACE },
    );
    bundler.onLoad({ filter: /./, namespace: NAMESPACE }, async ({ path }) => ({
      contents: await standInFor(path),
      resolveDir: '.',
    }));
  },
};
