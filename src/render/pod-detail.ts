// `get`: one pod in full, as `kubectl describe` would show it.

import { claimDeviceIds, claimEntries, claimLabel } from '../model/holding.ts';
import { podFinder } from '../model/identity.ts';
import { podLabel } from '../model/pod.ts';
import type { Claim, Container, Pod, Snapshot } from '../model/snapshot.ts';
import { resourceRows, statusFinder } from './pod-table.ts';
import { NONE } from './table.ts';
import { asLines, printable, type Style } from './terminal.ts';

type Fact = [label: string, value: string | null | undefined];

function factLines(facts: Fact[], indent: string): string[] {
  const known = facts.filter(([, value]) => value);
  const width = known.reduce((most, [label]) => Math.max(most, label.length), 0) + 3;
  return known.map(([label, value]) => printable(`${indent}${`${label}:`.padEnd(width)}${value}`));
}

function onNuma(text: string, numaNodes: number[]): string {
  return numaNodes.length > 0 ? `${text}  (NUMA ${numaNodes.join(',')})` : text;
}

function cpusAndMemory({ cpuIds, memory }: Pod | Container, style: Style): Fact[] {
  return resourceRows({ cpuIds, memory }, style).map((row) => [row.resource, onNuma(row.holds, row.numaNodes)]);
}

function claimFacts(claims: Claim[]): Fact[] {
  return claimEntries(claims).flatMap(({ claim, device, resource }) => {
    const details = [
      `claim ${claimLabel(claim)}`,
      ...(device.shareId ? [`share ${device.shareId}`] : []),
      ...(device.repeats > 1 ? [`listed ${device.repeats} times`] : []),
    ];
    return claimDeviceIds(device).map((id): Fact => [resource, `${id}  (${details.join(', ')})`]);
  });
}

function containerLines(container: Container, style: Style): string[] {
  const facts = [
    ...container.devices.map(({ resource, id, numaNodes }): Fact => [resource, onNuma(id, numaNodes)]),
    ...cpusAndMemory(container, style),
    ...claimFacts(container.claims),
  ];
  const title = style.paint.strong(printable(container.name === null ? 'Claims' : `Container ${container.name}`));
  return ['', title, ...(facts.length > 0 ? factLines(facts, '  ') : [`  ${NONE}`])];
}

export function podDetail(pod: Pod, snapshot: Snapshot, style: Style): string {
  const facts: Fact[] = [
    ['Pod', podLabel(pod)],
    ['Node', snapshot.node],
    ['UID', pod.uid],
    ['Status', statusFinder(snapshot)(pod)],
    ['Message', podFinder(snapshot.podList ?? [])(pod)?.rejection],
    ['Listed by', snapshot.apis.length > 0 ? pod.listedBy.join(', ') || 'Get only' : null],
  ];
  const shared = cpusAndMemory(pod, style);
  return asLines([
    ...factLines(facts, ''),
    ...(shared.length > 0
      ? ['', style.paint.strong('Whole pod, with its containers'), ...factLines(shared, '  ')]
      : []),
    ...pod.containers.flatMap((container) => containerLines(container, style)),
  ]);
}
