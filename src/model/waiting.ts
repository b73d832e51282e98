// What `podres wait` is asked, and its answer.
import type { ReportedGap } from './gap.ts';
import type { PodIdentity } from './identity.ts';
import type { InventoryDevice } from './inventory.ts';
import type { EvidenceName, FORMAT_VERSION, NodeFailure } from './snapshot.ts';
import { nearest } from './suggest.ts';
import { Trouble } from './trouble.ts';

export const SUBJECTS = ['pods', 'held', 'free', 'allocatable'] as const;
export const OPERATORS = ['=', '>=', '<='] as const;

export interface Condition {
  subject: (typeof SUBJECTS)[number];
  operator: (typeof OPERATORS)[number];
  wanted: number;
}

export interface Measure extends Condition {
  /** Null where it cannot be known. */
  count: number | null;
  holds: boolean;
}

export interface SeenPod extends PodIdentity {
  /** Null where neither a pod list nor the runtime tells. */
  state: string | null;
  holds: { resource: string; ids: string[] }[];
}

/** What one node showed at the last look. */
export interface Sighting {
  conditions: Measure[];
  pods: SeenPod[];
  /** Only where a condition counts devices. */
  devices: InventoryDevice[];
}

export interface NodeWait extends Sighting {
  node: string | null;
  isMet: boolean;
  waitedMs: number;
  /** In words, what was still awaited when the time ran out. */
  awaited: string | null;
}

export interface Wait {
  kind: 'Wait';
  formatVersion: typeof FORMAT_VERSION;
  isMet: boolean;
  nodes: NodeWait[];
  evidence: EvidenceName[];
  gaps: ReportedGap[];
  failures: NodeFailure[];
}

export function conditionText({ subject, operator, wanted }: Condition): string {
  return `${subject}${operator}${wanted}`;
}

export function parseCondition(text: string): Condition {
  const [, word = '', sign, digits] = /^\s*([A-Za-z]*)\s*(?:(==?|>=|<=)\s*(\d{1,15})\s*$)?/.exec(text) ?? [];
  const subject = SUBJECTS.find((each) => each === word);
  const operator = OPERATORS.find((each) => each === sign?.replace('==', '='));
  if (subject && operator) return { subject, operator, wanted: Number(digits) };
  const [near] = subject || word === '' ? [] : nearest(word, SUBJECTS);
  throw new Trouble(
    `"${text}" is not a condition`,
    `${near ? `Did you mean ${near}? ` : ''}A condition is pods, held, free or allocatable, then =, >= or <=, then a count. ` +
      "Quote > and <, which a shell takes for itself:\n  podres wait pods=2 'free>=1'",
  );
}
