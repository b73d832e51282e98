// `get` without the kubelet's word.
import { pooledId } from '../model/allocation.ts';
import { nameKey } from '../model/identity.ts';
import { podLabel } from '../model/pod.ts';
import type { DeviceProblem } from '../model/schema/events.ts';
import type { ContainerStatus, PodStatus } from '../model/schema/pod-list.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { type Fact, factLines, ROLES, requestsOf } from './pod-detail.ts';
import { NONE } from './table.ts';
import { asLines, printable, type Style } from './terminal.ts';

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
  const facts: Fact[] = [
    ['State', [state, waiting?.reason, waiting?.problem && problemText(waiting.problem)].filter(Boolean).join(': ')],
    ['Asks for', requestsOf(container)],
    ...allocatedFacts(container, pod, snapshot),
    ['Unhealthy', unhealthy.map(({ id }) => id).join(', ')],
    [
      'Holds',
      requests.some(({ count }) => count > 0) && pod.node !== null ? 'unknown: only the kubelet can tell' : null,
    ],
  ];
  const title = style.paint.strong(printable(`${ROLES[role]} ${name}`));
  return ['', title, ...factLines(facts, '  ')];
}

/** A pod as the API server alone knows it. */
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
