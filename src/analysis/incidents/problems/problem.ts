// One kind of trouble: its words, and its share of a repair.

import { type Group, unique } from '../../../model/collections.ts';
import { counted } from '../../../model/phrases.ts';
import { podLabel } from '../../../model/pod.ts';
import type { RepairStep } from '../../../model/schema/incident.ts';
import type { Finding } from '../../../model/schema/report.ts';
import type { Target } from '../commands.ts';
import type { PodFacts, RepairFacts } from '../facts.ts';

/** The findings of an incident that are of one kind. */
export interface Part {
  findings: Group<Finding>;
  /** The pods that it is about, without those that are only in the way or share with them. */
  pods: PodFacts[];
  facts: RepairFacts;
}

export interface Repair {
  /** What is done before any pod is deleted. */
  first?: RepairStep[];
  recreate?: PodFacts[];
  /** What makes the event of `--before` safe. */
  precautions?: RepairStep[];
  /** A new pod could be given what those still use. */
  needsCordon?: boolean;
  /** No pod of the incident may be deleted until podres knows more. */
  isUnsure?: boolean;
}

export interface Problem {
  /** What happened, worst first, in clauses that are short enough for a first line. */
  clauses(part: Part, target: Target): Group<string>;
  /** Unless it says otherwise, the messages of the findings. */
  details?(part: Part): string[];
  repair(part: Part, target: Target): Repair;
}

const LONGEST_NAME = 24;
const MOST_SENTENCES = 3;

/** One pod by its name, if that is short. */
export function who(pods: PodFacts[]): string {
  const label = pods.length === 1 && pods[0] ? podLabel(pods[0]) : null;
  if (label && label.length <= LONGEST_NAME) return label;
  return pods.length > 1 ? counted(pods.length, 'pod') : 'a pod';
}

/** `pod ml/a is`, `2 pods are`. */
export function whoDoes(pods: PodFacts[], one: string, several = one): string {
  const subject = who(pods);
  // A sentence must not begin with a name, which would be capitalised.
  return `${pods[0] && subject === podLabel(pods[0]) ? 'pod ' : ''}${subject} ${pods.length > 1 ? several : one}`;
}

export function isSure({ certainty }: Finding): boolean {
  return certainty === 'sure';
}

export function messagesOf(findings: Finding[]): string[] {
  const messages = unique(findings.map(({ message }) => message));
  if (messages.length <= MOST_SENTENCES + 1) return messages;
  return [...messages.slice(0, MOST_SENTENCES), `And ${messages.length - MOST_SENTENCES} more like these.`];
}

/** Where a check knows more of the way out than its code and cause tell. */
export function hintsOf(findings: Finding[]): string[] {
  return unique(findings.map(({ hint }) => hint)).slice(0, MOST_SENTENCES);
}
