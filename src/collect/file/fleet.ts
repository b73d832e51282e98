import { compareText, indexBy } from '../../model/collections.ts';
import type { Gap, NodeFailure } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { failedNode, type NodeSource, type Source } from '../source.ts';
import { FROM_KUBECTL } from './foreign.ts';

const WHAT_HOLDS_NODES =
  "podres reads a folder of NODE.json files or of API objects, a copy of the kubelet's directory or of a node's root, and support bundles. " +
  `To start from kubectl alone:\n  ${FROM_KUBECTL}`;

/** A node's file counts before its recorded failure: the record is written first, in case the run is interrupted. */
export function savedFleet(nodes: NodeSource[], failures: NodeFailure[], gaps: Gap[] = []): Source {
  const failed = failures.map(({ node, error }) => failedNode(node, new Trouble(error)));
  const all = [...indexBy([...failed, ...nodes], ({ name }) => name).values()];
  if (all.length === 0)
    throw new Trouble('it holds no node', [...gaps.map(({ message }) => message), WHAT_HOLDS_NODES].join('\n'));
  return { sourceKind: 'file', extent: 'fleet', nodes: all.sort((a, b) => compareText(a.name, b.name)), gaps };
}
