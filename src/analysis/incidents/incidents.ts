// A node's warnings and faults, told as incidents.
import { type Group, groupsOf, sortedText, unique } from '../../model/collections.ts';
import { holderPodLabel, isAlarm } from '../../model/finding.ts';
import { asSentence } from '../../model/phrases.ts';
import { podLabel } from '../../model/pod.ts';
import { INCIDENT_KINDS, type Incident, type IncidentKind } from '../../model/schema/incident.ts';
import type { Finding } from '../../model/schema/report.ts';
import { type Invoked, type Target, targetOf } from './commands.ts';
import type { RepairFacts } from './facts.ts';
import { groupSymptoms } from './group.ts';
import { type Symptom, symptomsOf } from './kinds.ts';
import { PROBLEMS } from './problems/index.ts';
import { messagesOf, type Part } from './problems/problem.ts';
import { stepsOf } from './steps.ts';

/** An incident with all its findings, whether or not they are shown. */
export type NodeIncident = Omit<Incident, 'findings' | 'severity'> & { findings: Finding[] };

type KindPart = Part & { kind: IncidentKind };

/** A part of one of these kinds says nothing new about a pod that another part is about. */
const ECHOES: IncidentKind[] = ['released', 'checkpoint-mismatch', 'unexplained'];

const SEEN_IN_POD_LIST: IncidentKind[] = [
  'rejected',
  'released',
  'start-blocked',
  'release-blocked',
  'checkpoint-refused',
];

function partsOf(symptoms: Group<Symptom>, facts: RepairFacts): Group<KindPart> {
  const explained = new Set(symptoms.flatMap(({ kind, pods }) => (ECHOES.includes(kind) ? [] : pods)));
  const isEcho = ({ kind, pods }: Symptom): boolean => ECHOES.includes(kind) && pods.some((pod) => explained.has(pod));
  return groupsOf(
    symptoms.filter((each) => !isEcho(each)),
    ({ kind }) => kind,
  )
    .map((group) => ({
      kind: group[0].kind,
      findings: unique(group.map(({ finding }) => finding)),
      pods: unique(group.flatMap(({ pods }) => pods)),
      facts,
    }))
    .sort((a, b) => INCIDENT_KINDS.indexOf(a.kind) - INCIDENT_KINDS.indexOf(b.kind)) as Group<KindPart>;
}

/** In a conflict the other holders are harmed too. Elsewhere they are only in the way. */
function harmedBy(finding: Finding): string[] {
  const holders = [finding, ...(finding.code === 'double-allocation' ? finding.otherHolders : [])];
  return holders.filter(({ pod, uid }) => pod !== null || uid !== null).map(holderPodLabel);
}

function needsPodList({ kind, findings, facts }: KindPart): boolean {
  if (SEEN_IN_POD_LIST.includes(kind) || facts.hasForgottenShares) return true;
  const restsOn = (name: 'pods' | 'runtime'): boolean => findings.some(({ witnesses }) => witnesses.includes(name));
  return restsOn('pods') && !(kind === 'forgotten' && restsOn('runtime'));
}

function incidentOf(symptoms: Group<Symptom>, facts: RepairFacts, target: Target): Omit<NodeIncident, 'node'> {
  const parts = partsOf(symptoms, facts);
  const [lead] = parts;
  const findings = unique(symptoms.map(({ finding }) => finding));
  const clauses = unique(parts.flatMap((part) => PROBLEMS[part.kind].clauses(part, target)));
  const tabled = new Set(
    parts.flatMap(({ kind, pods }) => (kind === 'forgotten' || kind === 'orphaned' ? pods.map(podLabel) : [])),
  );
  const repairs = parts.map((part) => PROBLEMS[part.kind].repair(part, target));
  return {
    kind: lead.kind,
    cause: [...lead.findings, ...findings].find(({ cause }) => cause !== null)?.cause ?? null,
    findings,
    title: clauses[0] ?? '',
    summary: asSentence([clauses.slice(0, -1).join(', '), clauses.at(-1)].filter(Boolean).join(', and ')),
    details: unique(parts.flatMap((part) => PROBLEMS[part.kind].details?.(part) ?? messagesOf(part.findings))),
    pods: sortedText(findings.flatMap(harmedBy)),
    devices: facts.devices.filter(({ given }) => given.some((pod) => tabled.has(pod))),
    steps: stepsOf(repairs, parts.some(needsPodList), facts, target),
  };
}

/** `findings` are all that hold on the node, also those that will not be shown: half a repair does harm. */
export function incidentsOfNode(
  node: string | null,
  findings: Finding[],
  facts: RepairFacts,
  invoked: Invoked,
): NodeIncident[] {
  const alarms = findings.filter(isAlarm);
  if (alarms.length === 0) return [];
  const target = targetOf(node, facts, invoked);
  return groupSymptoms(symptomsOf(alarms, facts))
    .map((symptoms) => ({ node, ...incidentOf(symptoms, facts, target) }))
    .sort((a, b) => INCIDENT_KINDS.indexOf(a.kind) - INCIDENT_KINDS.indexOf(b.kind));
}

/** Those with a finding among `shown`, faults first. */
export function shownIncidents(incidents: NodeIncident[], shown: Finding[]): Incident[] {
  const indexes = new Map(shown.map((finding, index) => [finding, index]));
  const all = incidents.flatMap(({ node, ...incident }): Incident[] => {
    const findings = incident.findings.flatMap((finding) => indexes.get(finding) ?? []).sort((a, b) => a - b);
    const severity = findings.some((index) => shown[index]?.severity === 'fault') ? 'fault' : 'warning';
    return findings.length > 0 ? [{ node, severity, ...incident, findings }] : [];
  });
  return [...all.filter(({ severity }) => severity === 'fault'), ...all.filter(({ severity }) => severity !== 'fault')];
}
