// `--require`: the conditions under which a script may trust the answer.
import { unique } from '../../model/collections.ts';
import { EVIDENCE_NAMES, EVIDENCE_TITLES, type EvidenceName } from '../../model/enums.ts';
import { isPartial } from '../../model/gap.ts';
import { counted, someOf } from '../../model/phrases.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import type { Coverage } from './analysis.ts';
import type { Omission } from './omissions.ts';

export const REQUIREMENTS = [...EVIDENCE_NAMES, 'complete'] as const;
export const DIFF_REQUIREMENTS = [...REQUIREMENTS, 'restart', 'same-nodes'] as const;
export type Requirement = (typeof DIFF_REQUIREMENTS)[number];

export interface Requirable extends Coverage {
  kubeletRestarted?: boolean | null;
  areSwapped?: boolean;
}

interface Unmet {
  why: string;
  advice: string;
}

const MOST_GAPS = 4;
const CHECK_SIDES =
  'Check that the two sides are the ones you meant, and that the restart between them really happened.';

function onNodes(failing: Requirable[], all: Requirable[]): string {
  const names = failing.flatMap(({ node }) => node ?? []);
  return all.length > 1 ? ` on ${someOf(names, 4)}` : '';
}

function isOfOtherNodes({ code }: Gap): boolean {
  return code === 'different-nodes';
}

function unmetSameNodes(nodes: Requirable[], gaps: Gap[]): Unmet | null {
  if ([...gaps, ...nodes.flatMap((node) => node.gaps)].some(isOfOtherNodes))
    return { why: 'BEFORE and AFTER do not have the same nodes', advice: CHECK_SIDES };
  const advice = 'A snapshot has the name of its node if it was taken there, with --host-root or with --node.';
  return nodes.some(({ node }) => node === null) ? { why: 'BEFORE and AFTER do not name their node', advice } : null;
}

function unmetRestart(nodes: Requirable[]): Unmet | null {
  const swapped = nodes.filter(({ areSwapped }) => areSwapped);
  if (swapped.length > 0)
    return { why: `BEFORE is later than AFTER${onNodes(swapped, nodes)}`, advice: 'Give the earlier snapshot first.' };
  const failing = nodes.filter(({ kubeletRestarted }) => !kubeletRestarted);
  if (failing.length === 0) return null;
  if (failing.every(({ gaps }) => gaps.some(isOfOtherNodes)))
    return { why: `BEFORE and AFTER are from different nodes${onNodes(failing, nodes)}`, advice: CHECK_SIDES };
  const isKnown = failing.every(({ kubeletRestarted }) => kubeletRestarted === false);
  const why = `the kubelet ${isKnown ? 'did not restart' : 'is not known to have restarted'}${onNodes(failing, nodes)}`;
  return { why, advice: CHECK_SIDES };
}

function unmetComplete(nodes: Requirable[], gaps: Gap[]): Unmet | null {
  const failing = nodes.filter((node) => node.gaps.length > 0);
  const messages = unique([...gaps, ...failing.flatMap((node) => node.gaps)].map(({ message }) => message));
  if (messages.length === 0) return null;
  const more = messages.length > MOST_GAPS ? [`And ${messages.length - MOST_GAPS} more.`] : [];
  return {
    why: `the answer has ${counted(messages.length, 'gap')}${failing.length > 0 ? onNodes(failing, nodes) : ''}`,
    advice: [...messages.slice(0, MOST_GAPS), ...more, '`podres check -o wide` says how to close a gap.'].join('\n'),
  };
}

function unmetEvidence(
  name: EvidenceName,
  nodes: Requirable[],
  remedyFor: (name: EvidenceName) => string,
): Unmet | null {
  const unread = nodes.filter(({ evidence }) => !evidence.includes(name));
  if (unread.length > 0) {
    const title = EVIDENCE_TITLES[name];
    const why = `${title} ${title.endsWith('s') ? 'were' : 'was'} not read${onNodes(unread, nodes)}`;
    return { why, advice: `To add it:\n  ${remedyFor(name)}` };
  }
  const partial = nodes.flatMap(({ gaps }) => gaps).find((gap) => isPartial(gap, name));
  if (partial)
    return {
      why: `only a part of ${EVIDENCE_TITLES[name]} was read`,
      advice: `${partial.message}\nTo add it:\n  ${remedyFor(name)}`,
    };
  const omissionsOn = ({ omissions = [] }: Requirable): Omission[] =>
    omissions.filter(({ evidence }) => evidence === name);
  const [first, ...others] = nodes.filter((node) => omissionsOn(node).length > 0);
  if (!first) return null;
  const omissions = omissionsOn(first);
  const likewise = others.length > 0 ? `; it is also incomplete${onNodes(others, nodes)}` : '';
  return {
    why: `${omissions.map(({ what }) => what).join(', and ')}${onNodes([first], nodes)}${likewise}`,
    advice: omissions.map(({ advice }) => advice).join('\n'),
  };
}

/** `gaps` are those that belong to no node. */
export function unmetRequirements(
  requirements: Requirement[],
  nodes: Requirable[],
  gaps: Gap[],
  remedyFor: (name: EvidenceName) => string,
): Trouble[] {
  const unmetOf = (required: Requirement): Unmet | null => {
    if (required === 'same-nodes') return unmetSameNodes(nodes, gaps);
    if (required === 'restart') return unmetRestart(nodes);
    return required === 'complete' ? unmetComplete(nodes, gaps) : unmetEvidence(required, nodes, remedyFor);
  };
  return requirements.flatMap((required) => {
    const unmet = unmetOf(required);
    return unmet ? new Trouble(`--require ${required} is not met: ${unmet.why}`, unmet.advice) : [];
  });
}
