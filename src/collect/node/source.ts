// The kubelet on this machine as a source.
import { withApiServer } from '../cluster/api-reader.ts';
import { apiOf } from '../cluster/api-server.ts';
import { ownNodeFinder } from '../cluster/own-node.ts';
import { kubectlOf } from '../cluster/source.ts';
import type { NodeReader } from '../reader.ts';
import { callOptionsOf, needsOf, type ReadOptions } from '../request.ts';
import type { Source } from '../source.ts';
import { localReader } from './local.ts';

/** kubectl is run only where the user names a context or a kubeconfig. */
function readerOfThisNode(readOptions: ReadOptions): NodeReader {
  const { target, context, kubeconfig } = readOptions.request;
  const { clock } = readOptions.environment;
  const needs = needsOf(readOptions);
  const reader = localReader(target, needs, callOptionsOf(readOptions));
  if (context === null && kubeconfig === null) return reader;
  const api = apiOf(kubectlOf(readOptions), clock);
  return withApiServer(reader, { api, wanted: needs.fromApiServer, clock, nameOf: ownNodeFinder(api) });
}

export function localSource(readOptions: ReadOptions): Source {
  return { sourceKind: 'local', extent: 'node', nodes: [{ name: null, reader: readerOfThisNode(readOptions) }] };
}
