// Loading is most of a short run. These modules are in the bundle, and are run only when a name of theirs is first used.
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { OnResolveArgs, Plugin } from 'esbuild';

const PACKAGES =
  /^(@grpc\/(grpc-js|proto-loader)|js-yaml|jsonc-parser|chalk|tar-stream|node:(os|timers\/promises|child_process|net|zlib|readline|crypto|stream(\/promises)?))$/;

/** What the packages load and podres seldom has them use: commander's subprocesses, and grpc-js's proxies and names. */
const OF_PACKAGES = /^(node:)?(child_process|dns|http|os|url|zlib)$/;

/** Our own modules that few runs need, and whose callers cannot wait for `import()`. Each is a path in src/. */
const OWN =
  `analysis/checks/duplicate-entries analysis/checks/request-unmet analysis/checks/run analysis/incidents/facts
  analysis/incidents/incidents analysis/report/omissions collect/bundle/source collect/node/evidence/checkpoints
  collect/node/evidence/config collect/node/evidence/hardware collect/node/evidence/journal collect/node/evidence/pods-api
  collect/node/evidence/runtime/collector collect/node/socket-errors collect/objects evidence/checkpoints evidence/claims
  evidence/config evidence/events evidence/hardware evidence/log/log evidence/node evidence/pods/pod-list
  evidence/runtime/runtime evidence/slices render/incident render/metrics render/pod-table view/node-view
  workflows/diff/around-command`
    .split(/\s+/)
    // This fails the build when one has moved, which would else only make every start slower.
    .map((path) => realpathSync(`src/${path}.ts`));

const NAMESPACE = 'deferred';

function deferredName({ path, importer, resolveDir }: OnResolveArgs): string | null {
  if (importer.includes('node_modules/')) return OF_PACKAGES.test(path) ? path : null;
  if (PACKAGES.test(path)) return path;
  const file = join(resolveDir, path);
  return OWN.includes(file) ? file : null;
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
