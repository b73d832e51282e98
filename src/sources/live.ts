// The kubelet on this machine as a source.
import { Trouble } from '../model/trouble.ts';
import { localReader } from '../node/local.ts';
import { callingOf, needsOf, type Reading } from './request.ts';
import type { Source } from './source.ts';

export function localSource(reading: Reading): Source {
  const { target, context, kubeconfig } = reading.request;
  if (context !== null || kubeconfig !== null) {
    throw new Trouble(
      '--context and --kubeconfig need nodes to read',
      'Add --node NAME, --all-nodes or --node-selector.',
    );
  }
  const reader = localReader(target, needsOf(reading), callingOf(reading));
  return { way: 'local', extent: 'node', nodes: [{ name: null, reader }] };
}
