// A node's warnings and faults, as incidents: which kind of trouble each shows, and which of them belong together.

import { isPinned, resourcesIn } from '../../model/allocation.ts';
import { type Group, groupsOf, keyOf, sortedText, unique } from '../../model/collections.ts';
import { harmedBy, holderPodLabel, holdersOf, isAlarm, isOfPod } from '../../model/finding.ts';
import { asSentence } from '../../model/phrases.ts';
import { podLabel } from '../../model/pod.ts';
import { INCIDENT_KINDS, type Incident, type IncidentKind } from '../../model/schema/incident.ts';
import type { Finding } from '../../model/schema/report.ts';
import { repairOf } from '../words.ts';
import type { Invoked, Site } from './commands.ts';
import { isOfPlugin, type PodFacts, type RepairFacts } from './facts.ts';
import { KIND_OF_CAUSE, messagesOf, PROBLEMS, sharingClause } from './problems.ts';
import { stepsOf } from './steps.ts';

/** An incident with all its findings, whether or not they are shown. */
export type NodeIncident = Omit<Incident, 'findings' | 'severity'> & { findings: Finding[] };

interface Symptom {
  finding: Finding;
  kind: IncidentKind;
  pods: PodFacts[];
}

/** Each finding has one at least. */
function symptomsOf(alarms: Finding[], { podsOf, offered }: RepairFacts): Symptom[] {
  const losers = new Set(
    podsOf(alarms.filter(({ code, resource }) => repairOf(code) === 'loss' && !isPinned(resource))),
  );
  const renamed = new Set(podsOf(alarms.filter(({ cause }) => cause === 'ids-changed')));
  const ofSupply = alarms.filter(({ code }) => repairOf(code) === 'device-unavailable');
  const isOffered = ({ resource }: Finding): boolean => offered.includes(resource ?? '');
  // A plugin that offers nothing, for no known reason, is more often down than all its devices are broken.
  const isDown = (each: Finding): boolean =>
    each.cause
      ? KIND_OF_CAUSE[each.cause] === 'plugin-down'
      : /^(unhealthy-devices|device-not-allocatable)$/.test(each.code) && isOfPlugin(each.resource) && !isOffered(each);
  const down = resourcesIn(alarms.filter(isDown));
  // A pod that cannot start keeps a device that is gone, as when a reboot renumbers VFs. A new pod would get another.
  const stranded = new Set(ofSupply.filter((each) => isOffered(each) && podsOf([each])[0]?.state === 'blocked'));
  const strandedOn = resourcesIn([...stranded]);

  function kindOfLoss(pod: PodFacts | undefined, { resource }: Finding): IncidentKind {
    if (pod && renamed.has(pod)) return 'offered-twice';
    // This kubelet started the container. Only the pod list shows whether it also gave it the device.
    const isNew = pod?.hasForgottenDevices && !pod.containers && unique(pod.predatesKubelet).join() === 'false';
    return isNew && isOfPlugin(resource) ? 'self-assigned' : 'forgotten';
  }

  return alarms.flatMap((finding): Symptom[] => {
    const { code, cause, resource } = finding;
    const repair = repairOf(code);
    const pods = podsOf(repair === 'conflict' && cause !== 'self-assigned' ? holdersOf(finding) : [finding]);
    const as = (kind: IncidentKind, blamed = pods): Symptom[] => [{ finding, kind, pods: blamed }];
    if (cause === 'self-assigned') return as(cause);
    if (cause === 'ids-changed') return as('offered-twice');
    if (repair === 'loss') return as(isPinned(resource) ? 'unpinned' : kindOfLoss(pods[0], finding));
    if (repair === 'conflict') {
      const blamed = pods.filter((pod) => pod.orphans.length > 0 || pod.hasForgottenDevices || losers.has(pod));
      if (blamed.length === 0 || isPinned(resource)) return as('shared');
      return blamed.flatMap((pod) => as(pod.orphans.length > 0 ? 'orphaned' : kindOfLoss(pod, finding), [pod]));
    }
    if (repair === 'device-unavailable') {
      // What only a diff finds must not change the steps that a check gives.
      const isStranded = code === 'allocatable-changed' ? strandedOn.includes(resource ?? '') : stranded.has(finding);
      return as(down.includes(resource ?? '') ? 'plugin-down' : isStranded ? 'start-blocked' : repair);
    }
    const root = cause && repair !== 'restart-risk' && repair !== 'plugin-down' && KIND_OF_CAUSE[cause];
    return [...(root ? as(root, []) : []), ...as(repair)];
  });
}

/** Until one of these is repaired, a new pod with its resource fails, or is given a device that is in use. */
const HAZARDS: IncidentKind[] = ['forgotten', 'orphaned', 'offered-twice', 'plugin-down'];

/** Their repair can delete a pod, and so makes a new one. */
const RECREATING: IncidentKind[] = ['forgotten', 'shared', 'device-missing', 'start-blocked', 'rejected', 'unpinned'];

/** Pods that fail for two causes are two events. What needs the taint is one, since the node has only one such taint. */
function eventKey({ kind, finding: { code, cause } }: Symptom): string {
  if (kind === 'start-blocked' && repairOf(code) === 'device-unavailable') return kind;
  if (kind === 'rejected' || kind === 'start-blocked') return keyOf(kind, cause);
  if (kind === 'orphaned' || cause === 'ids-changed') return 'forgotten';
  return kind === 'offered-twice' ? 'shared' : kind;
}

/** Symptoms with a link in common are one incident: they have one cause, or their repairs affect each other. */
function linker(symptoms: Symptom[]): (symptom: Symptom) => unknown[] {
  const hazardous = new Set(
    symptoms.flatMap(({ kind, finding }) => (HAZARDS.includes(kind) && finding.resource) || []),
  );
  const recreated = new Set(symptoms.flatMap(({ kind, pods }) => (RECREATING.includes(kind) ? pods : [])));
  return (symptom: Symptom): unknown[] => {
    const { finding, kind, pods } = symptom;
    const asked = RECREATING.includes(kind) ? pods.flatMap(({ resources }) => resources) : [];
    const resources = HAZARDS.includes(kind) || RECREATING.includes(kind) ? [finding.resource ?? '', ...asked] : [];
    return [
      finding,
      eventKey(symptom),
      ...(finding.cause ? [keyOf('cause', finding.cause)] : []),
      ...resources.filter((resource) => hazardous.has(resource)).map((resource) => keyOf('resource', resource)),
      ...pods.filter((pod) => recreated.has(pod)),
    ];
  };
}

function groupSymptoms(symptoms: Symptom[]): Group<Symptom>[] {
  const linksOf = linker(symptoms);
  const parents = new Map<unknown, unknown>();
  function rootOf(start: unknown): unknown {
    let link = start;
    while (parents.has(link)) {
      const parent = parents.get(link);
      if (parents.has(parent)) parents.set(link, parents.get(parent));
      link = parent;
    }
    return link;
  }
  for (const symptom of symptoms) {
    for (const link of linksOf(symptom)) {
      const [own, other] = [rootOf(symptom), rootOf(link)];
      if (own !== other) parents.set(own, other);
    }
  }
  return groupsOf(symptoms, rootOf);
}

/** A part of one of these kinds says nothing new about a pod that another part is about. */
const ECHOES: IncidentKind[] = ['released', 'checkpoint-mismatch', 'unexplained'];
const SEEN_IN_POD_LIST: IncidentKind[] = ['rejected', 'released', 'checkpoint-refused', 'restart-risk'];
const TABLED: IncidentKind[] = ['forgotten', 'orphaned', 'self-assigned'];

function byKind(a: Pick<Incident, 'kind'>, b: Pick<Incident, 'kind'>): number {
  return INCIDENT_KINDS.indexOf(a.kind) - INCIDENT_KINDS.indexOf(b.kind);
}

function incidentOf(symptoms: Symptom[], facts: RepairFacts, site: Site): Omit<NodeIncident, 'node'> {
  const explained = new Set(symptoms.flatMap(({ kind, pods }) => (ECHOES.includes(kind) ? [] : pods)));
  const own = symptoms.filter(({ kind, pods }) => !ECHOES.includes(kind) || !pods.some((pod) => explained.has(pod)));
  const parts = groupsOf(own.sort(byKind), ({ kind }) => kind).map((group) => {
    const [findings, pods] = [unique(group.map((each) => each.finding)), unique(group.flatMap((each) => each.pods))];
    const part = { kind: group[0].kind, findings, pods, facts, site };
    return { ...part, details: messagesOf(findings), ...PROBLEMS[part.kind](part) };
  });
  const findings = unique(symptoms.map(({ finding }) => finding));
  const clauses = unique(parts.flatMap((part) => [...sharingClause(part), part.clause]));
  const tabled = new Set(parts.flatMap(({ kind, pods }) => (TABLED.includes(kind) ? pods.map(podLabel) : [])));
  const needsPods = facts.sources.pods || parts.some(({ kind }) => SEEN_IN_POD_LIST.includes(kind));
  const needs = [...findings.flatMap(({ witnesses }) => witnesses), ...(needsPods ? ['pods' as const] : [])];
  return {
    kind: parts[0]?.kind ?? 'unexplained',
    cause: [...(parts[0]?.findings ?? []), ...findings].find(({ cause }) => cause !== null)?.cause ?? null,
    findings,
    title: clauses[0] ?? '',
    summary: asSentence([clauses.slice(0, -1).join(', '), clauses.at(-1)].filter(Boolean).join(', and ')),
    details: unique(parts.flatMap(({ details }) => details)),
    pods: sortedText(findings.flatMap(harmedBy).filter(isOfPod).map(holderPodLabel)),
    devices: facts.devices.filter(({ given }) => given.some((pod) => tabled.has(pod))),
    steps: stepsOf(parts, needs, facts, site),
  };
}

/** `findings` are all that hold on the node, also those that will not be shown: half a repair does harm. */
export function incidentsOfNode(
  node: string | null,
  findings: Finding[],
  facts: RepairFacts | undefined,
  invoked: Invoked,
): NodeIncident[] {
  if (!facts) return [];
  const site = { ...invoked, ...facts.installation, node: facts.nodeName ?? (invoked.isNameDoubted ? null : node) };
  const groups = groupSymptoms(symptomsOf(findings.filter(isAlarm), facts));
  return groups.map((symptoms) => ({ node, ...incidentOf(symptoms, facts, site) })).sort(byKind);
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
