// The kubelet on this machine as a source.
import { callOptionsOf, needsOf, type ReadOptions } from '../request.ts';
import type { Source } from '../source.ts';
import { localReader } from './local.ts';

export function localSource(readOptions: ReadOptions): Source {
  const reader = localReader(readOptions.request.target, needsOf(readOptions), callOptionsOf(readOptions));
  return { sourceKind: 'local', extent: 'node', nodes: [{ name: null, reader }] };
}
