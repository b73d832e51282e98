// `--require`: what has to be so before an answer may be trusted.

import { EVIDENCE_NAMES, EVIDENCE_TITLES, type EvidenceName } from '../../model/evidence.ts';
import { someOf } from '../../model/phrases.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import type { Coverage } from './analysis.ts';

export const DIFF_REQUIREMENTS = [...EVIDENCE_NAMES, 'restart', 'same-nodes'] as const;
export type Requirement = EvidenceName | 'restart' | 'same-nodes';

export interface Requirable extends Coverage {
  kubeletRestarted?: boolean | null;
}

function onNodes(failing: Requirable[], all: Requirable[]): string {
  return all.length > 1
    ? ` on ${someOf(
        failing.flatMap(({ node }) => node ?? []),
        4,
      )}`
    : '';
}

function whyUnmet(required: Requirement, nodes: Requirable[], gaps: Gap[]): string | null {
  if (required === 'same-nodes') {
    const differ = [...gaps, ...nodes.flatMap((node) => node.gaps)].some(({ code }) => code === 'different-nodes');
    return differ ? 'BEFORE and AFTER do not have the same nodes' : null;
  }
  const failing = nodes.filter(({ evidence, kubeletRestarted }) =>
    required === 'restart' ? !kubeletRestarted : !evidence.includes(required),
  );
  if (failing.length === 0) return null;
  if (required !== 'restart') return `${EVIDENCE_TITLES[required]} was not read${onNodes(failing, nodes)}`;
  const isKnown = failing.every(({ kubeletRestarted }) => kubeletRestarted === false);
  return `the kubelet ${isKnown ? 'did not restart' : 'is not known to have restarted'}${onNodes(failing, nodes)}`;
}

/** `gaps` are those that are about no node that was read. */
export function unmetRequirements(
  requirements: Requirement[],
  nodes: Requirable[],
  gaps: Gap[],
  remedyFor: (name: EvidenceName) => string,
): Trouble[] {
  return requirements.flatMap((required) => {
    const why = whyUnmet(required, nodes, gaps);
    const advice =
      required === 'restart' || required === 'same-nodes'
        ? 'Check that the two sides are the ones you meant, and that the step between them did its work.'
        : `To add it:\n  ${remedyFor(required)}`;
    return why === null ? [] : new Trouble(`--require ${required} is not met: ${why}`, advice);
  });
}
