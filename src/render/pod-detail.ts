// `get`: one pod in full, as `kubectl describe` would show it.
import { claimDeviceIds, claimEntries, claimLabel, pooledId } from '../model/allocation.ts';
import { nameKey, podFinder } from '../model/identity.ts';
import { podLabel } from '../model/pod.ts';
import { formatBytes } from '../model/quantity.ts';
import type { DeviceProblem } from '../model/schema/events.ts';
import type { Claim, Container, Pod } from '../model/schema/list.ts';
import type { ContainerStatus, PodStatus } from '../model/schema/pod-list.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { resourceRows } from './pod-table.ts';
import { NONE } from './table.ts';
import { asLines, printable, type Style } from './terminal.ts';

type Fact = [label: string, value: string | null | undefined];

const ROLES = { app: 'Container', init: 'Init container', sidecar: 'Sidecar' };

function factLines(facts: Fact[], indent: string): string[] {
  const known = facts.filter(([, value]) => value);
  const width = known.reduce((most, [label]) => Math.max(most, label.length), 0) + 3;
  return known.map(([label, value]) => printable(`${indent}${`${label}:`.padEnd(width)}${value}`));
}

function sectionLines(title: string, facts: Fact[], { paint }: Style): string[] {
  return ['', paint.strong(printable(title)), ...(facts.length > 0 ? factLines(facts, '  ') : [`  ${NONE}`])];
}

function onNuma(text: string, numaNodes: number[]): string {
  return numaNodes.length > 0 ? `${text}  (NUMA ${numaNodes.join(',')})` : text;
}

function cpusAndMemory({ cpuIds, memory }: Pod | Container, style: Style): Fact[] {
  return resourceRows({ cpuIds, memory }, style).map((row) => [row.resource, onNuma(row.holds, row.numaNodes)]);
}

function claimFacts(claims: Claim[]): Fact[] {
  const empty = claims.filter(({ devices }) => devices.length === 0);
  const facts = claimEntries(claims).flatMap(({ claim, device, resource }) => {
    const details = [
      `claim ${claimLabel(claim)}`,
      ...(device.shareId ? [`share ${device.shareId}`] : []),
      ...(device.repeats > 1 ? [`listed ${device.repeats} times`] : []),
    ];
    return claimDeviceIds(device).map((id): Fact => [resource, `${id}  (${details.join(', ')})`]);
  });
  return [...facts, ...empty.map((claim): Fact => ['Claim', `${claimLabel(claim)}  (no devices listed)`])];
}

function requestsOf({ requests, milliCpus, memory, claims }: ContainerStatus): string {
  return [
    ...requests.map(({ resource, count }) => `${count} ${resource}`),
    ...(milliCpus ? [`${milliCpus / 1000} cpu`] : []),
    ...memory.map(({ type, bytes }) => `${formatBytes(bytes)} ${type}`),
    ...claims.map((alias) => `claim ${alias}`),
  ].join(', ');
}

function containerLines(
  container: Container,
  status: ContainerStatus | undefined,
  isListed: boolean,
  style: Style,
): string[] {
  const held = [
    ...container.devices.map(({ resource, id, numaNodes }): Fact => [resource, onNuma(id, numaNodes)]),
    ...cpusAndMemory(container, style),
    ...claimFacts(container.claims),
  ];
  const asked = status && requestsOf(status);
  const facts: Fact[] = asked ? [['Asks for', asked], ...(held.length > 0 ? held : [['Holds', NONE] as Fact])] : held;
  const unknownRole = container.listedBy.length > 0 || !isListed ? 'Container' : 'Init container or sidecar';
  const role = status ? ROLES[status.role] : unknownRole;
  return sectionLines(container.name === null ? 'Claims' : `${role} ${container.name}`, facts, style);
}

export function podDetail(pod: Pod, snapshot: Snapshot, state: string, style: Style): string {
  const status = podFinder(snapshot.podList ?? [])(pod);
  const showsApis = style.wide && snapshot.apis.length > 0;
  const facts: Fact[] = [
    ['Pod', podLabel(pod)],
    ['Node', snapshot.node],
    ['UID', pod.uid],
    ['Status', state],
    ['Message', status?.rejection],
    ['Kubelet APIs', showsApis ? pod.listedBy.join(', ') || 'only when asked by name' : null],
  ];
  const shared = cpusAndMemory(pod, style);
  const wholePod = shared.length > 0 ? sectionLines('Whole pod, with its containers', shared, style) : [];
  const containers = pod.containers.flatMap((container) => {
    const reported = status?.containers.find(({ name }) => name === container.name);
    return containerLines(container, reported, pod.listedBy.length > 0, style);
  });
  return asLines([...factLines(facts, ''), ...wholePod, ...containers]);
}

const PROBLEMS: Record<DeviceProblem['kind'], string> = {
  'driver-unregistered': 'its DRA driver is not registered with the kubelet',
  'prepare-failed': 'its claim could not be prepared',
  'cdi-missing': 'the runtime cannot find its CDI device',
  'device-node-missing': 'its device node is missing',
  'sandbox-failed': 'its sandbox cannot be created',
  'create-failed': 'it cannot be created',
  unrelated: '',
  'unprepare-failed': 'its claim could not be released',
};

function problemText({ kind, driver, devices }: DeviceProblem): string {
  const named = [driver ?? [], devices].flat().join(', ');
  return PROBLEMS[kind] + (named && ` (${named})`);
}

function allocatedFacts({ claimRequests }: ContainerStatus, pod: PodStatus, { evidence }: Snapshot): Fact[] {
  return claimRequests.flatMap(({ alias, request }) => {
    const name = pod.claimNames.find((each) => each.alias === alias)?.name;
    const claim = evidence.claims?.find((each) => each.namespace === pod.namespace && each.name === name);
    // A request with alternatives is met by `REQUEST/ALTERNATIVE`.
    const devices = claim?.devices.filter((device) => request === null || device.request.split('/')[0] === request);
    return (devices ?? []).map(
      (device): Fact => [device.driver, `${pooledId(device)}  (allocated to claim ${pod.namespace}/${name})`],
    );
  });
}

function statusLines(container: ContainerStatus, pod: PodStatus, snapshot: Snapshot, style: Style): string[] {
  const { name, role, state, waiting, unhealthy, requests } = container;
  const holdsDevices = requests.some(({ count }) => count > 0) && pod.node !== null;
  const facts: Fact[] = [
    ['State', [state, waiting?.reason, waiting?.problem && problemText(waiting.problem)].filter(Boolean).join(': ')],
    ['Asks for', requestsOf(container)],
    ...allocatedFacts(container, pod, snapshot),
    ['Unhealthy', unhealthy.map(({ id }) => id).join(', ')],
    ['Holds', holdsDevices ? 'unknown: only the kubelet knows' : null],
  ];
  return sectionLines(`${ROLES[role]} ${name}`, facts, style);
}

/** A pod from the API server alone, without the kubelet's answer. */
export function podStatusDetail(pod: PodStatus, snapshot: Snapshot, style: Style): string {
  const event = snapshot.evidence.events?.findLast((each) => each.problem && nameKey(each) === nameKey(pod));
  const facts: Fact[] = [
    ['Pod', podLabel(pod)],
    ['Node', pod.node ?? `${NONE}, it is not scheduled`],
    ['UID', pod.uid],
    ['Status', pod.reason ?? pod.phase],
    ['Message', pod.rejection],
    ['Warning', event?.problem && [event.time, problemText(event.problem)].filter(Boolean).join(' ')],
  ];
  return asLines([
    ...factLines(facts, ''),
    ...pod.containers.flatMap((each) => statusLines(each, pod, snapshot, style)),
  ]);
}
