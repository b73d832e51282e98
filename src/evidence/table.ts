// Every kind of evidence, by its name.
import { EVIDENCE_NAMES, type EvidenceName } from '../model/enums.ts';
import type { Evidence } from '../model/schema/snapshot.ts';
import { checkpointEvidence } from './checkpoints.ts';
import { claimsEvidence } from './claims.ts';
import { configEvidence } from './config.ts';
import { eventsEvidence } from './events.ts';
import { hardwareEvidence } from './hardware.ts';
import type { EvidenceKind } from './kind.ts';
import { allocatableEvidence, listEvidence } from './list.ts';
import { logEvidence } from './log/log.ts';
import { nodeEvidence, withOtherNodes } from './node.ts';
import { podsEvidence } from './pods/pod-list.ts';
import { runtimeEvidence } from './runtime/runtime.ts';
import { slicesEvidence, taintsEvidence } from './slices.ts';

/** Functions let the build delay loading a kind until it is used. `list` uses few of them. */
const KINDS: { [Name in EvidenceName]: () => EvidenceKind<Evidence[Name]> } = {
  list: () => listEvidence,
  allocatable: () => allocatableEvidence,
  checkpoints: () => checkpointEvidence,
  runtime: () => runtimeEvidence,
  hardware: () => hardwareEvidence,
  config: () => configEvidence,
  pods: () => podsEvidence,
  node: () => nodeEvidence,
  slices: () => slicesEvidence,
  taints: () => taintsEvidence,
  claims: () => claimsEvidence,
  events: () => eventsEvidence,
  log: () => logEvidence,
};

export function evidenceKind<Name extends EvidenceName>(name: Name): EvidenceKind<Evidence[Name]> {
  return KINDS[name]();
}

/** One value of one kind, before it is joined to a node. */
export interface EvidenceValue<Name extends EvidenceName = EvidenceName> {
  name: Name;
  value: Evidence[Name];
}

export function evidenceValuesIn(document: unknown): EvidenceValue[] {
  return EVIDENCE_NAMES.flatMap((name) => {
    const { recognise, parse } = evidenceKind(name);
    return parse && recognise?.(document) ? [{ name, value: parse(document) }] : [];
  });
}

/** `values` has at most one value of each kind. */
export function evidenceIn(values: EvidenceValue[]): Partial<Evidence> {
  return Object.fromEntries(values.map(({ name, value }) => [name, value]));
}

/** Adds the facts that need the whole cluster's lists, before those are split by node. */
export function withClusterFacts(values: EvidenceValue[]): EvidenceValue[] {
  const { node, pods, slices } = evidenceIn(values);
  return values.map((each) =>
    each.name === 'node' && node ? { ...each, value: withOtherNodes(node, pods, slices) } : each,
  );
}

/** One value for each kind, in the table's order. */
export function mergeEvidence(evidenceValues: EvidenceValue[]): EvidenceValue[] {
  const merged = EVIDENCE_NAMES.flatMap(<Name extends EvidenceName>(name: Name): EvidenceValue[] => {
    const values = evidenceValues.filter((each) => each.name === name).map(({ value }) => value as Evidence[Name]);
    return values.length > 0 ? [{ name, value: evidenceKind(name).merge(values) }] : [];
  });
  return withClusterFacts(merged);
}
