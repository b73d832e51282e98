// The words of every finding: its message, its hint, and the kind of incident whose steps repair it.
// A key is a code, or `code/case`. A case takes from its code whatever it does not set.

import { type Allocation, describeResources, isPinned, kindOfResource } from '../model/allocation.ts';
import { CATALOGUE, type Code, type Severity } from '../model/catalogue.ts';
import { CHECKPOINT_NAMES } from '../model/checkpoint.ts';
import { formatCpuSet } from '../model/cpu-set.ts';
import { type Cause, CPU, type ResourceKind } from '../model/enums.ts';
import { holderLabel, holderOf, holderPodLabel } from '../model/finding.ts';
import { allOf, counted, shellWord, someOf } from '../model/phrases.ts';
import type { IncidentKind } from '../model/schema/incident.ts';
import type { Peers } from '../model/schema/node.ts';
import type { PodStatus } from '../model/schema/pod-list.ts';
import type { Finding } from '../model/schema/report.ts';
import { type Demand, describeDemands } from '../view/demand.ts';

/** Values that the message or hint needs, and that the finding does not keep. */
export interface Details {
  asked?: number;
  /** A setting, UID or version, before and after. */
  before?: string | null;
  after?: string | null;
  /** Claims, drivers, paths or the like. */
  names?: string[];
  /** The same, for the other holders or the other side. */
  otherNames?: string[];
  /** One value, as the kubelet or kubectl prints it. */
  value?: string | null;
  numaNodes?: number[];
  homeNumaNodes?: number[];
  /** The kind of a checkpoint. */
  checkpoint?: ResourceKind;
  /** What a pod asks for, and what is free. A null NUMA node stands for the whole machine. */
  demands?: Demand[];
  free?: { numaNode: number | null; amounts: Demand[] }[];
  /** What a new pod would run into: a resource that is not offered, or the pods whose devices the kubelet forgot. */
  lacking?: string;
  forgotten?: string[];
  peers?: Peers;
  controller?: PodStatus['controller'];
  workload?: PodStatus['workload'] | undefined;
  isBare?: boolean;
  isGone?: boolean;
  rebooted?: boolean;
  isRefused?: boolean;
}

/** A finding's data, with its holder, pod, devices and other holders as they are printed. */
type Subject = Omit<Finding, 'message' | 'hint' | 'pod'> &
  Details &
  Record<'who' | 'pod' | 'what' | 'others' | 'list', string>;
type Text = string | ((subject: Subject) => string);

interface Wording {
  message?: Text;
  hint?: Text;
  severity?: Severity;
  certainty?: 'probable';
  cause?: Cause;
  /** A `loss` is of devices or of pinning, and a `conflict` takes its kind from the pod that is to blame. */
  repair?: IncidentKind | 'loss' | 'conflict';
}

const REPLACE =
  'Keep new pods off the node, and replace all the pods whose devices the kubelet forgot: `podres check` has the steps.';
const SELF_ASSIGNED =
  'Recreating the pod changes nothing. Remove the variable or mount that names the device from its spec or image, or have it request a device.';
const DRAIN = 'Move the pod off the node first, or be ready to recreate it.';
const IF_LATE = 'That happens if the kubelet admits the pod before the plugin has registered again.';
const UNTIE = 'Give the init container a fraction of a CPU and no device, or set topologyManagerScope to pod.';
const SET_APART = "they are reserved under strict-cpu-reservation or OpenShift's workload partitioning";
const LATE = 'admitted before its device plugin had registered.';
const WHOLE_ERROR = '`kubectl describe pod` shows its whole error.';

const probably = ({ certainty }: Subject): string => (certainty === 'sure' ? '' : 'probably ');
const fileOf = ({ checkpoint, resource }: Subject): string =>
  CHECKPOINT_NAMES[checkpoint ?? kindOfResource(resource ?? '')];
const also = (f: Subject): string => `also ${f.otherHolders.length > 1 ? 'hold' : 'holds'}`;
const cpusAre = ({ ids }: Subject): string =>
  ids.length === 1 ? `CPU ${ids} is` : `CPUs ${formatCpuSet(ids.map(Number))} are`;
const idsOf = (f: Subject, ids: string[]): string => describeResources({ resource: f.resource ?? '', ids });
const stop = ({ value }: Subject): string =>
  `${value} runs on to the end of its grace period, unless you stop it: \`podres check\` has the command.`;

function ownerOf({ controller, workload }: Subject): string {
  if (controller === 'Node') return ' It is a static pod.';
  if (workload) return ` It belongs to the ${workload.kind} ${workload.name}.`;
  return controller === null ? ' It has no controller.' : '';
}

function afterLoss(f: Subject): string {
  if (isPinned(f.resource))
    return `Recreate the pod if it depends on its ${f.resource === CPU ? 'CPUs' : 'NUMA node'}.`;
  if (f.resource?.includes('/'))
    return `The kubelet can give the device to another pod while this one uses it. ${REPLACE}`;
  return 'The kubelet will not unprepare the claim when the pod ends, and cannot start its containers again. Recreate the pod when its work can stop.';
}

/** A new pod must neither fail again, nor get a device that is in use. */
function recreate({ lacking, forgotten, isBare, isGone }: Subject): string {
  if (lacking) return `The node offers no ${lacking} now, so a new pod fails again: repair its plugin first.`;
  if (forgotten?.length)
    return `A new pod can be given a device that is in use, as the kubelet has forgotten ${someOf(forgotten, 3)}: repair that first.`;
  if (isGone) return 'That pod is gone, so there is nothing to delete.';
  if (isBare) return 'The kubelet will not try again, and no controller will: create the pod again.';
  return 'The kubelet will not try again: delete the pod so that it is recreated, unless its Job has failed for good.';
}

function failsAgain({ otherNames = [] }: Subject): string {
  if (otherNames.length === 0) return 'No pod is in the way: ask for less, or use another node.';
  return `A new pod fails again on this node until there is room. In the way: ${someOf(otherNames, 3)}.`;
}

function rejected(f: Subject): string {
  const place = (numaNode: number | null): string => (numaNode === null ? 'on the node' : `on NUMA node ${numaNode}`);
  const free = f.free?.map(({ numaNode, amounts }) => `${describeDemands(amounts)} ${place(numaNode)}`).join('; ');
  const numbers = f.demands?.length
    ? ` It asks for ${describeDemands(f.demands)}.${free ? ` Free now: ${free}.` : ''}`
    : '';
  return `${f.pod}${f.ids.length > 0 ? `, which had ${f.what},` : ''} failed admission (${f.value}).${numbers}`;
}

function moveAway(f: Subject): string {
  const kind = f.checkpoint === 'cpus' ? 'CPUs' : f.checkpoint;
  const owners = f.otherNames ? someOf(f.otherNames, 3) : 'every pod';
  const loss = owners
    ? `That loses the record of the ${kind} of ${owners}: a pod that is not drained can get others, or none.`
    : 'It records no pod, so nothing is lost.';
  return `Drain the node, move ${fileOf(f)} away, and start the kubelet. ${loss}`;
}

interface Refusal extends Pick<Wording, 'cause'> {
  /** A way out that loses nothing. */
  undo?: Text;
  /** A setting that podres cannot see, and that would explain it. */
  unless?: string;
}

function invalid(why: Text, { cause, undo, unless }: Refusal = {}): Wording {
  const outcome = (f: Subject): string =>
    f.isRefused
      ? 'has refused to start with this file'
      : `will not start with this file${unless ? `, unless ${unless}` : ''}`;
  return {
    ...(cause && { cause }),
    message: (f) => `${fill(why, f)} The kubelet ${outcome(f)}.`,
    hint: (f) => moveAway(f) + (undo ? ` Or ${fill(undo, f)}, which loses nothing.` : ''),
  };
}

const BY_CONFIG: Refusal = { cause: 'policy-changed', undo: 'undo the change to the configuration' };
const BY_POLICY: Refusal = { cause: 'policy-changed', undo: (f) => `set the policy back to ${f.before}` };
const BY_HARDWARE: Refusal = { cause: 'hardware-changed' };
const byLog = (what: string, cause?: Cause): Wording =>
  invalid((f) => `The kubelet logged that ${fileOf(f)} ${what}.`, { cause });
const NEITHER = 'online, but in cpu_manager_state neither shared nor pinned';

const UNKNOWN_VERSION = 'The version of this kubelet is unknown, and those';
const event = (f: Subject): string => (f.value === 'reboot' ? 'reboot' : 'restart of the kubelet');

function risk(why: Text, more: Wording = {}): Wording {
  return { message: (f) => `A ${event(f)} can fail ${f.pod}: ${fill(why, f)}.`, ...more };
}

function blocked(why: Text, more: Wording): Wording {
  return { message: (f) => `${f.who} cannot start: ${probably(f)}${fill(why, f)}.`, ...more };
}

function cannotMake(what: string): Wording {
  const given = (f: Subject): string => {
    if (f.ids.length > 0) return `The kubelet has given it ${f.what}.`;
    return f.witnesses.includes('list')
      ? `The kubelet has given it no ${f.resource ?? 'device'}.`
      : `It asks for ${f.resource ?? 'a claim'}.`;
  };
  return {
    message: (f) =>
      `${f.who} cannot start: the container runtime fails to create ${what}${f.list && `, with an error about ${f.list}`}. ${given(f)}`,
    hint: (f) =>
      `${f.list ? '' : 'The error names no device, so the cause may lie elsewhere. '}${f.witnesses.includes('log') ? "The kubelet's log, or " : ''}\`kubectl describe pod\` has the whole error.`,
  };
}

function sharers(f: Subject, why = ''): string {
  const [first, ...others] = f.otherNames ?? [];
  return `${first} and ${someOf(others, 4)} ${others.length > 1 ? 'all' : 'both'} run with ${f.what}. ${why}`.trimEnd();
}

function twoNames(link: Text, hint: string): Wording {
  return { cause: 'offered-twice', message: (f) => `${someOf(f.names ?? [], 4, ', and ')}. ${fill(link, f)}`, hint };
}

const ONE_DEVICE: Text = (f) => (f.ids.length > 1 ? 'These are the same devices.' : 'That is one device.');
const PARTS =
  'A device and a part of it, or parts that overlap, were both handed out. Recreate one of the pods, and keep a snapshot for the bug report.';
const pinning = (f: Subject): string => `The kubelet pins ${f.who} to CPUs ${formatCpuSet(f.ids.map(Number))}`;
const unrecorded = (f: Subject): string =>
  `${f.who} runs with ${f.list || f.what}, which the kubelet ${f.others ? `records for ${f.others}` : 'does not record for it'}.`;
const notOffered = ({ names = [] }: Subject): string => (names.length > 0 ? ` Not offered: ${someOf(names, 4)}.` : '');

/** Lets the compiler infer the keys, and demand an entry for each code. */
function table<Key extends string>(entries: Record<Key, Wording> & Record<Code, Wording>): Record<Key, Wording> {
  return entries;
}

const WORDS = table({
  'double-allocation': {
    repair: 'conflict',
    message: (f) => `${f.who} holds ${f.what}, which ${f.others} ${also(f)}.`,
    hint: 'The kubelet gave one ID to two pods. Before 1.38, a call to its pod-resources API at the wrong moment can cause this (kubernetes/kubernetes#137534). Unless one of the pods has finished, delete the newer one.',
  },
  'double-allocation/checkpoint': {
    severity: 'warning',
    certainty: 'probable',
    hint: 'A checkpoint can keep the entries of pods that are gone. Confirm against a live list, or add a pod list with --with.',
  },
  'double-allocation/claims': {
    message: (f) => `${f.who} holds ${f.what}, which ${f.others} ${also(f)} through another claim (${f.list}).`,
    hint: (f) =>
      f.certainty === 'sure'
        ? 'The scheduler gave one exclusive device to two claims. Delete one of the pods, so that its claim is allocated again, and keep a snapshot for the bug report.'
        : 'Two claims name one device without share IDs. Admin access, or a shared device before 1.35, also looks like this: see status.allocation of both claims.',
  },
  'double-allocation/lost': {
    message: (f) =>
      `${f.who} holds ${f.what}, which ${f.others} ${f.certainty === 'sure' ? 'lost and may still be using' : 'probably lost'}.`,
    hint: (f) =>
      `The kubelet lists only the new holder. ${f.certainty === 'sure' ? '' : 'If the pod that lost it has finished, all is well. '}${REPLACE}`,
  },
  'double-allocation/running': { message: sharers },
  'double-allocation/maybe-shared': {
    message: sharers,
    hint: 'That is right only if its plugin shares it between pods, as time slicing does. Check the node itself to be sure.',
  },
  'double-allocation/self-assigned': {
    cause: 'self-assigned',
    message: (f) => sharers(f, `${f.list} asks for no such device, and names it by itself.`),
    hint: SELF_ASSIGNED,
  },
  'double-allocation/forgotten': {
    message: (f) => sharers(f, `The kubelet has forgotten that ${f.list} has it.`),
    hint: REPLACE,
  },
  'double-allocation/replaced': {
    message: (f) => sharers(f, 'The kubelet has only the new pod of that name.'),
    hint: (f) => `The old pod's container ${stop(f)}`,
  },
  'double-allocation/orphaned': {
    message: (f) => sharers(f, `The kubelet no longer has the pod ${f.list}.`),
    hint: (f) => `Its container ${stop(f)}`,
  },
  'double-allocation/ending': {
    message: (f) => sharers(f, `The kubelet counts ${f.list} as finished.`),
    hint: (f) => `Its container ${stop(f)}`,
  },
  'double-allocation/two-names': twoNames(
    ONE_DEVICE,
    'Two plugins, pools or drivers hand out one device. Have only one of them offer it, and then recreate one of the pods.',
  ),
  'double-allocation/renamed': twoNames(
    ONE_DEVICE,
    'The DRA driver has renamed its devices while one was in use. Drain the node, and then restart the driver.',
  ),
  'double-allocation/part': twoNames('The one is a part of the other.', PARTS),
  'double-allocation/overlap': twoNames('They overlap on one device.', PARTS),

  'allocation-lost': {
    repair: 'loss',
    message: (f) => `${f.who} ${probably(f)}lost ${f.what}.`,
    hint: (f) =>
      afterLoss(f) +
      (f.certainty === 'sure'
        ? ''
        : ' A finished pod looks the same through 1.33: rule that out with `kubectl get pod`.'),
  },
  'allocation-changed': {
    repair: 'loss',
    message: (f) => `${f.who} has ${f.what} instead of ${idsOf(f, f.previousIds).replace(/^\S+ /, '')}.`,
    hint: (f) => `Unless the pod was recreated under its old name, the kubelet allocated it again. ${afterLoss(f)}`,
  },
  'allocation-changed/recreated': {
    severity: 'note',
    hint: 'The kubelet did not restart, so the pod was probably recreated under its old name.',
  },
  'allocation-changed/resized': {
    severity: 'note',
    hint: 'The kubelet did not restart, so the pod was probably resized in place.',
  },
  'allocation-released': {
    repair: 'released',
    message: (f) => `${f.who} released ${f.what}.`,
    hint: 'The pod finished or was deleted.',
  },
  'allocation-released/former': { message: (f) => `The former ${f.who} released ${f.what}.` },
  'allocation-released/resized': {
    certainty: 'probable',
    hint: 'The kubelet did not restart, so the pod was probably resized in place.',
  },
  'allocation-released/unexplained': {
    severity: 'warning',
    certainty: 'probable',
    hint: 'The pod was removed or ended, and a restart may have done that: look for a failed admission with `kubectl get pod`.',
  },
  'allocation-gained': { message: (f) => `${f.who} gained ${f.what}.`, hint: 'A new allocation needs no action.' },

  'admission-failed': {
    repair: 'rejected',
    message: rejected,
    hint: (f) => `The kubelet's log has the cause. ${recreate(f)}`,
  },
  'admission-failed/finished': {
    severity: 'note',
    message: (f) => `${f.pod} had ${probably(f)}finished already when it failed admission (${f.value}).`,
    hint: 'A kubelet that starts can admit a finished pod again. Only the status of the pod is harmed.',
  },
  'admission-failed/superseded': superseded('was rejected'),
  'admission-failed/plugin-down': {
    cause: 'plugin-down',
    hint: (f) =>
      `The device plugin of ${f.resource} is down now, so a new pod fails again. Repair the plugin first: see its pod and log.`,
  },
  'admission-failed/device-unhealthy': {
    cause: 'device-unhealthy',
    hint: (f) =>
      `The plugin calls ${f.asked} of ${f.resource}${f.list && ` (${f.list})`} unhealthy or gone. A new pod can fail again until that is repaired: see the plugin's log and dmesg.`,
  },
  'admission-failed/zero-request': {
    cause: 'zero-request',
    hint: (f) =>
      `The pod names ${f.resource} with a count of 0, and the kubelet still wants a healthy device of it. Remove the resource from the pod's spec, or it fails again whenever the plugin is away.`,
  },
  'admission-failed/still-absent': {
    hint: (f) =>
      `The node still offers no healthy ${f.resource}: see the plugin's pod and log. Recreate the pod once the plugin is back.`,
  },
  'admission-failed/plugin-late': {
    cause: 'plugin-late',
    hint: (f) => `The pod was ${LATE} ${f.otherNames?.length ? failsAgain(f) : recreate(f)}`,
  },
  'admission-failed/maybe-late': {
    hint: (f) => `The pod was probably ${LATE} ${f.otherNames?.length ? failsAgain(f) : recreate(f)}`,
  },
  'admission-failed/plugin-error': {
    cause: 'plugin-error',
    hint: (f) =>
      `The device plugin${f.resource ? ` of ${f.resource}` : ''} refused the pod, so the plugin's log has the cause. ${WHOLE_ERROR} ` +
      (f.others
        ? `The replica ${someOf(f.otherHolders.map(holderPodLabel), 3)} runs and holds the device, so the failed pods only need deleting.`
        : 'A new pod can fail in the same way until that is repaired.'),
  },
  'admission-failed/too-few-free': {
    cause: 'too-few-free',
    hint: (f) => `The node has too little ${f.resource} free. ${failsAgain(f)}`,
  },
  'admission-failed/enough-now': {
    cause: 'too-few-free',
    hint: (f) => `Too little was free then, and there is enough now. ${recreate(f)}`,
  },
  'admission-failed/too-few-then': {
    cause: 'too-few-free',
    hint: 'Too little was free. Recreate the pod once there is enough: `podres devices` shows who holds it.',
  },
  'admission-failed/at-start': {
    hint: (f) =>
      `The kubelet rejected the running pod when it started, because it did not find what the pod held. ${recreate(f)}`,
  },
  'admission-failed/in-group': {
    cause: 'numa-group-blocked',
    hint: (f) =>
      `The NUMA nodes with room are in a group, and so take no pod that fits on one of them. ${failsAgain(f)}`,
  },
  'admission-failed/needs-group': {
    cause: 'numa-group-blocked',
    hint: (f) =>
      `The pod needs the memory of several NUMA nodes, and a node that another pod uses alone cannot join a group. ${failsAgain(f)}`,
  },
  'admission-failed/init-container': {
    cause: 'init-container',
    hint: (f) =>
      `The init container ${f.list} was given ${f.resource} ${f.before} on NUMA node ${f.numaNodes}, and the pod must reuse it, though that node lacks the room. ${failsAgain(f)} ${UNTIE}`,
  },
  'admission-failed/numa-fragmented': {
    cause: 'numa-fragmented',
    hint: (f) => `No single NUMA node has ${f.after} free. ${failsAgain(f)}`,
  },
  'admission-failed/maybe-init': {
    hint: (f) =>
      `NUMA node ${f.numaNodes} has the room now. The pod's init container probably tied it to another, which can happen again. ${UNTIE}`,
  },
  'admission-failed/room-now': {
    hint: (f) => `NUMA node ${f.numaNodes} has the room now, so another pod probably held it then. ${recreate(f)}`,
  },
  'admission-failed/no-numa-data': {
    hint: "Probably no NUMA node had all that the pod needs. To find out, podres needs the pod list, the checkpoints and the node's /sys.",
  },
  'admission-failed/unhealthy': {
    hint: (f) => `The devices that the checkpoint records for the pod are unhealthy or gone. ${recreate(f)}`,
  },
  'admission-failed/request-changed': {
    hint: (f) => `The device checkpoint disagrees with the pod's spec. ${recreate(f)}`,
  },
  'admission-failed/no-huge-pages': {
    hint: (f) =>
      `The node had no ${f.resource} at all when the kubelet started. Reserve the pages before the kubelet starts, as on the kernel's command line. ${recreate(f)}`,
  },
  'admission-failed/own-cpus': {
    cause: 'own-allocation',
    hint: (f) =>
      `The request is fine: under full-pcpus-only, a starting kubelet counts the pod's own CPUs as taken. Every restart does this while fewer CPUs are free than the pod holds, so drain the node first. ${recreate(f)}`,
  },
  'admission-failed/own-memory': {
    cause: 'own-allocation',
    hint: (f) =>
      `A starting kubelet allocates the memory of the finished init container ${f.list} again, beside the pod's own. Ask for less there, or drain the node before a restart. ${recreate(f)}`,
  },
  'admission-failed/whole-cores': {
    hint: 'Under full-pcpus-only, a container must ask for whole cores, and that many must be free. Change the request, or wait for free cores.',
  },
  'admission-failed/no-shared-pool': {
    hint: "The pinned containers take all of the pod's own CPUs or memory, and leave none for its others. Raise the pod's resources.",
  },

  'pod-stopped': {
    repair: 'rejected',
    message: (f) => `${f.pod} was meant to run for ever, and has ended as ${f.value}.`,
    hint: (f) => `The kubelet probably rejected it when it started, and it exited cleanly. ${recreate(f)}`,
  },
  'pod-stopped/superseded': superseded('was stopped'),
  'pod-stopped/at-start': maybeStopped('ended when the kubelet started, which probably stopped it'),
  'pod-stopped/at-reboot': {
    ...maybeStopped('has not run since the reboot'),
    hint: "A reboot ends a job's pod for good, and the kubelet can reject any other when it starts: see `kubectl describe pod`.",
  },
  'pod-stopped/replaced': {
    ...maybeStopped('was at risk at the restart, and has been replaced or removed since'),
    hint: "The kubelet probably rejected it, and its controller removed it. The kubelet's log or `kubectl get events` shows whether it did.",
  },

  'unrecorded-device': {
    repair: 'loss',
    message: unrecorded,
    hint: afterLoss,
  },
  'unrecorded-device/self-assigned': {
    cause: 'self-assigned',
    message: (f) => `${unrecorded(f)} It asks for no such device, and names it by itself.`,
    hint: SELF_ASSIGNED,
  },
  'request-unmet': {
    repair: 'loss',
    message: (f) => `${f.who} is running, asks for ${f.asked} of ${f.resource} and holds ${f.ids.length}.`,
    hint: afterLoss,
  },
  'request-unmet/claim': {
    message: (f) =>
      `${f.who} is running with ${f.list}${f.otherNames?.length ? ` (${someOf(f.otherNames)})` : ''}, which the kubelet does not list.`,
  },
  'request-unmet/pinning': {
    severity: 'warning',
    message: (f) =>
      `${f.who} is running, is Guaranteed and asks for ${describeDemands(f.demands ?? [])} under a static policy, and has none pinned.`,
    hint: (f) =>
      `${f.resource === CPU ? 'It runs on the shared CPUs' : 'Its memory is tied to no NUMA node'}. Recreate the pod to have it pinned.`,
  },
  'request-unmet/no-plugin': {
    severity: 'note',
    message: (f) =>
      `No device plugin is known to provide ${f.resource}, which ${counted(f.otherHolders.length, 'running container')} asked for.`,
    hint: 'If it is only a number on the Node, all is well. If a plugin provides it, the allocation is lost: recreate the pods.',
  },

  'start-blocked': {
    repair: 'start-blocked',
    ...blocked((f) => `the kubelet cannot prepare its claim${f.value ? ` ${f.value}` : ''}`, {}),
    hint: "`kubectl describe pod` has the error, and the driver's log has the cause. A pod that is not allowed to use its claim has bypassed the scheduler: create it again without spec.nodeName.",
  },
  'start-blocked/prepare-failed': { cause: 'prepare-failed' },
  'start-blocked/kept-for-claim': blocked(
    (f) =>
      `the DRA driver does not prepare its claim${f.value ? ` ${f.value}` : ''}: it keeps ${f.list || 'the device'} for the claim with the UID ${f.before}`,
    {
      cause: 'prepare-failed',
      hint: "The driver is right while a container runs with that claim. If none does and no such claim exists, the driver's own checkpoint is stale.",
    },
  ),
  'start-blocked/kept-for-pod': blocked(
    (f) => `the scheduler gave it ${f.list || 'a device'}, which the DRA driver keeps for ${f.others}`,
    { cause: 'prepare-failed', hint: 'The driver is right. The pod starts by itself once that container has ended.' },
  ),
  'start-blocked/sandbox-failed': { cause: 'sandbox-failed', ...cannotMake('its sandbox') },
  'start-blocked/create-failed': { cause: 'create-failed', ...cannotMake('the container') },
  'start-blocked/driver-unregistered': blocked(
    (f) =>
      f.resource
        ? `the DRA driver ${f.resource} is not registered with the kubelet`
        : 'the kubelet cannot reach its DRA driver',
    {
      cause: 'driver-unregistered',
      hint: "See the driver's pod on this node, and its log. The pod starts by itself once the driver is back.",
    },
  ),
  'start-blocked/cdi-missing': blocked(
    (f) => `the container runtime has no CDI file for ${someOf(f.names ?? [], 2) || 'its device'}`,
    {
      cause: 'cdi-missing',
      hint: 'A reboot empties /var/run/cdi, and the driver or plugin has not written the file again. Recreate the pod, so that its device is prepared again.',
    },
  ),
  'start-blocked/device-node-missing': blocked(
    (f) => `the machine has no ${someOf(f.names ?? [], 2) || 'node for its device'}`,
    {
      hint: "The device's kernel driver is not loaded, or the device is gone: see dmesg, and then restart its plugin.",
    },
  ),

  'device-missing': {
    repair: 'device-missing',
    message: (f) => `${f.who} runs without ${f.what}, which the kubelet records for it.`,
    hint: (f) =>
      `The container was made without the device: see ${f.resource?.includes('/') ? "the plugin's log" : "the DRA driver's log, and its file in /var/run/cdi"}, and then recreate the pod.`,
  },
  'device-missing/variable-conflict': {
    cause: 'variable-conflict',
    message: (f) =>
      `${f.who} runs without ${f.what}. That resource and ${f.value} both set NVIDIA_VISIBLE_DEVICES, and the kubelet keeps only one value.`,
    hint: "Recreating the pod does not help. Ask for one NVIDIA resource in each container, or set the plugin's deviceListStrategy to a CDI one.",
  },
  'device-missing/forbidden': {
    message: (f) => `${f.who} holds ${f.what}, and its cgroup forbids it to open that.`,
    hint: "systemd has probably dropped the rule that NVIDIA's runtime added, as it does at `systemctl daemon-reload`. Recreate the pod. To prevent it, have the GPUs injected through CDI.",
  },
  'device-gone': {
    repair: 'device-unavailable',
    message: (f) => `${f.who} holds ${f.what}, which the machine no longer has.`,
    hint: 'See dmesg for an Xid error or a failed PCI link. Drain the node before you reset the device or reboot.',
  },
  'device-gone/idle': {
    severity: 'warning',
    message: (f) => `The node offers ${f.what}, which the machine no longer has.`,
  },

  'unexpected-pod': {
    repair: 'unexpected-pods',
    message: (f) =>
      `${f.pod} is not expected: ${f.value}, and it holds ${someOf(f.names ?? [], 4, '; ') || 'nothing'}.${ownerOf(f)}`,
    hint: 'It may have finished, or be awaiting deletion. A pod list shows which: add one with --with.',
  },
  'unexpected-pod/finished': {
    hint: 'A finished pod stays listed until it is deleted: delete it, or the Job that made it.',
  },
  'unexpected-pod/live': {
    hint: 'If it should not be there, remove what created it. Otherwise add an --expect for it.',
  },
  'unexpected-pod/deleted': { hint: 'It is probably deleted, and the kubelet has yet to drop it.' },
  'missing-pod': {
    repair: 'unexpected-pods',
    message: (f) => `No listed pod matches ${f.value}.`,
    hint: 'It was deleted, runs on another node or has not reached this kubelet: see `kubectl get pods -A -o wide`.',
  },

  'cpu-in-shared-pool': {
    repair: 'checkpoint-refused',
    message: (f) => `The CPU checkpoint has ${f.what} both in the shared pool and pinned to ${f.who}.`,
    hint: (f) => `The kubelet will not start with this file. ${moveAway(f)}`,
  },
  'checkpoint-invalid': {
    repair: 'checkpoint-refused',
    message: (f) => `The kubelet has refused to start with ${fileOf(f)}.`,
    hint: moveAway,
  },
  'checkpoint-invalid/policy': invalid(
    (f) => `${fileOf(f)} was written under the policy ${f.before}, and the configuration says ${f.after}.`,
    BY_POLICY,
  ),
  'checkpoint-invalid/no-policy': invalid(
    (f) => `${fileOf(f)} was written under the policy ${f.before}, and the configuration sets none.`,
    { ...BY_POLICY, unless: 'a flag or a drop-in sets it' },
  ),
  'checkpoint-invalid/empty-pool': invalid(
    'cpu_manager_state pins CPUs and has an empty shared pool, so containers without CPUs of their own can run on the pinned ones.',
  ),
  'checkpoint-invalid/offline': invalid((f) => `${cpusAre(f)} in cpu_manager_state, but no longer online.`, {
    ...BY_HARDWARE,
    undo: 'bring the CPUs back',
  }),
  'checkpoint-invalid/added': invalid((f) => `${cpusAre(f)} ${NEITHER}, as happens when CPUs are added.`, BY_HARDWARE),
  'checkpoint-invalid/absent': invalid((f) => `${cpusAre(f)} ${NEITHER}.`),
  'checkpoint-invalid/absent-unconfigured': invalid(
    (f) => `${cpusAre(f)} ${NEITHER}, which is right only if ${SET_APART}.`,
  ),
  'checkpoint-invalid/maybe-reserved': invalid((f) => `${cpusAre(f)} ${NEITHER}.`, { unless: SET_APART }),
  'checkpoint-invalid/reserved-pinned': invalid(
    (f) => `${cpusAre(f)} reserved by the configuration, but pinned in cpu_manager_state.`,
    BY_CONFIG,
  ),
  'checkpoint-invalid/reserved-shared': invalid(
    (f) => `${cpusAre(f)} reserved under strict-cpu-reservation, but in the shared pool of cpu_manager_state.`,
    BY_CONFIG,
  ),
  'checkpoint-invalid/none-reserved': invalid(
    'strict-cpu-reservation is on, and cpu_manager_state sets no CPU apart.',
    BY_CONFIG,
  ),
  'checkpoint-invalid/numa-nodes': invalid(
    (f) => `memory_manager_state has the NUMA nodes ${f.before}, and the machine has ${f.after}.`,
    BY_HARDWARE,
  ),
  'checkpoint-invalid/memory': invalid(
    (f) => `The machine has ${someOf(f.names ?? [], 4, ' and ')} than memory_manager_state records.`,
    BY_HARDWARE,
  ),
  'checkpoint-invalid/reserved-memory': invalid(
    (f) => `The configuration reserves ${someOf(f.names ?? [], 4, ' and ')} than memory_manager_state records.`,
    { ...BY_CONFIG, undo: 'set reservedMemory back' },
  ),
  'checkpoint-invalid/version': invalid(
    (f) => `The kubelet's log shows that ${f.before} wrote ${fileOf(f)}, and ${f.after} cannot read it.`,
    { cause: 'version-changed', undo: (f) => `go back to ${f.before} until the node is drained` },
  ),
  'checkpoint-invalid/corrupt': byLog('is damaged, or has a wrong checksum', 'checkpoint-corrupt'),
  'checkpoint-invalid/policy-differs': byLog(
    'was written under another policy than the configured one',
    'policy-changed',
  ),
  'checkpoint-invalid/cpus-differ': byLog('does not have the CPUs that are online'),
  'checkpoint-invalid/memory-differs': byLog("does not match the machine's memory, or what is reserved of it"),
  'checkpoint-invalid/reserved-cpus-differ': byLog('does not match the reserved CPUs', 'policy-changed'),
  'checkpoint-invalid/pool-overlaps': byLog('has a CPU both pinned and shared'),
  'checkpoint-invalid/pool-empty': byLog('has an empty shared pool'),
  'checkpoint-mismatch': {
    repair: 'checkpoint-mismatch',
    message: (f) => {
      const show = (ids: string[]): string => (ids.length > 0 ? idsOf(f, ids) : `no ${f.resource}`);
      return `${f.who} has ${show(f.ids)} in the kubelet's answer and ${show(f.previousIds)} in ${fileOf(f)}.`;
    },
    hint: 'The next kubelet will believe the checkpoint. Check again to rule out a pod that was just starting, then look for a full or read-only disk.',
  },
  'checkpoint-mismatch/finished': {
    severity: 'note',
    certainty: 'probable',
    hint: 'The pod has probably finished: the kubelet stops listing its allocation at once, and updates the file at the next admission.',
  },
  'checkpoint-mismatch/no-api-server': { hint: 'The kubelet lists this pod only once it has reached the API server.' },

  'orphan-container': {
    repair: 'orphaned',
    message: (f) =>
      `${f.list} still runs${f.what && ` with ${f.what}`}, and the kubelet ${f.isRefused ? 'has rejected' : 'no longer has'} its pod.`,
    hint: (f) =>
      `${f.what && 'The next pod can be given the same. '}The container ${stop(f)}${f.certainty === 'sure' ? '' : ' Files saved at different times look the same, so confirm this on the node first.'}`,
  },
  'pinning-not-applied': {
    repair: 'pinning-not-applied',
    message: (f) =>
      `${pinning(f)}, but ${f.witnesses.includes('hardware') ? 'its cgroup allows' : 'the runtime has given it'} ${formatCpuSet(f.previousIds.map(Number))}.`,
    hint: "Look in the kubelet's log for failed updates, and for another program that sets cpusets.",
  },
  'pinning-not-applied/shared': { message: (f) => `${pinning(f)}, but ${f.others} may run on them too.` },

  'device-not-allocatable': {
    repair: 'device-unavailable',
    message: (f) => `${f.who} holds ${f.what}, which the node no longer offers.`,
    hint: "The device is unhealthy or gone: see its plugin's log and dmesg. The pod can fail at the next restart.",
  },
  'device-not-allocatable/plugin-down': {
    hint: (f) =>
      `No device of this resource is offered, so its plugin is ${f.cause ? '' : 'probably '}down: check the plugin pod.`,
  },
  'device-not-allocatable/ids-changed': {
    cause: 'ids-changed',
    message: (f) =>
      `${f.who} holds ${f.what}. The plugin now offers the same device under other IDs, so the kubelet can give it to a second pod.`,
    hint: "The device is not broken: the plugin's configuration changed while the pod ran. Keep new pods off the node until the pod has ended, or undo the change.",
  },
  'device-not-allocatable/count': {
    message: (f) => `The running pods ask for ${f.asked} of ${f.resource}, and the node has ${f.value}.`,
    hint: "A device is gone, or two pods share one. See the plugin's log and dmesg, and run `podres check` on the node.",
  },
  'device-not-allocatable/reported': {
    message: (f) => `${f.who} holds ${f.what}, which the pod's status calls unhealthy.`,
  },
  'device-not-allocatable/claim': {
    message: (f) => `${f.who} holds ${f.what}, which ${f.cause ? ailment(f) : 'the node no longer offers'}.`,
    hint: "The device is unhealthy or gone, or its driver is down: see the DRA driver's pod and log, and dmesg.",
  },
  'unhealthy-devices': {
    repair: 'device-unavailable',
    message: (f) =>
      `The node has ${f.asked} of ${f.resource} and offers ${(f.asked ?? 0) - (f.count ?? 0)}.${notOffered(f)}${f.others && ` ${f.others} ${f.otherHolders.length > 1 ? 'run' : 'runs'} on the same GPU, whose other replicas are still handed out.`}`,
    hint: 'Its plugin is probably down, or calls all its devices unhealthy: check the plugin pod and its log.',
  },
  'unhealthy-devices/plugin-down': {
    cause: 'plugin-down',
    hint: 'Its plugin is down, or has not registered since the kubelet started: check the plugin pod.',
  },
  'unhealthy-devices/device-unhealthy': {
    cause: 'device-unhealthy',
    hint: "The plugin calls them unhealthy: see the plugin's log and dmesg.",
  },
  'unhealthy-devices/none': {
    certainty: 'probable',
    cause: 'plugin-down',
    message: (f) =>
      `The node offers no ${f.resource}.${f.otherNames?.length ? ` No other node does, so ${someOf(f.otherNames, 3)} cannot be scheduled.` : ''}`,
    hint: 'Its plugin is down, or finds no device: check the plugin pod.',
  },
  'unhealthy-devices/unwanted': {
    severity: 'note',
    message: (f) => `The node offers no ${f.resource}, and no pod asks for it.`,
    hint: 'That is normal where the machine has no such device, or its plugin was removed or replaced.',
  },
  'unhealthy-devices/out-of-service': {
    severity: 'note',
    hint: (f) =>
      `That is normal while ${f.value === 'leaving' ? 'the node is being removed or shut down' : f.value === 'not-ready' ? 'the node is not Ready' : 'the GPU Operator has paused the plugin'}.`,
  },
  'plugin-failing': {
    repair: 'plugin-down',
    cause: 'plugin-down',
    message: (f) => `${f.pod}, the pod of a ${f.before}, does not run${f.value ? ` (${f.value})` : ''}.`,
    hint: '`kubectl describe pod` and its log show why.',
  },
  'plugin-failing/unwanted': {
    severity: 'note',
    hint: 'No pod on the node misses a device. A plugin can fail where the machine lacks its hardware.',
  },
  'plugin-conflict': {
    repair: 'offered-twice',
    message: (f) =>
      `Two plugins have ${probably(f)}registered ${f.resource}${f.names?.length ? `, one with ${f.names[0]} devices and then one with ${f.names[1]}` : ''}. The kubelet uses the later one.`,
    hint: (f) =>
      `Which one wins can change at each restart. Remove one of them from the node${f.others && `. Its plugins' pods are ${f.others}`}.`,
  },
  'unhealthy-devices/invalid-pool': {
    message: (f) =>
      `The slices of the pool ${f.value} name ${f.what} twice, so the scheduler gives out no device of that pool.`,
    hint: "See the DRA driver's log, and `kubectl get resourceslices` for a slice that was left behind.",
  },
  'unhealthy-devices/claim': {
    cause: 'device-unhealthy',
    message: (f) => `The node has ${f.what}, which ${ailment(f)}.`,
    hint: "See the DRA driver's log and dmesg.",
  },
  'fewer-than-peers': {
    repair: 'device-unavailable',
    message: ({ resource, count, peers, value }) =>
      `The node has ${(peers?.count ?? 0) - (count ?? 0) || 'none'} of ${resource}, where its peers have ${peers?.count}: ${peers?.withMore} of the ${peers?.total} other nodes of type ${value} have more.`,
    hint: "The machine has lost the device, or its driver or plugin does not find it: see the plugin's log and dmesg. If the difference is meant, add --ignore fewer-than-peers.",
  },
  'device-not-offered': {
    repair: 'device-unavailable',
    message: (f) => `The machine has ${counted(f.ids.length, 'GPU')} that nothing offers: ${someOf(f.names ?? [], 4)}.`,
    hint: "The plugin has left it out, or calls it unhealthy: see the plugin's log and dmesg.",
  },
  'device-not-offered/maybe-meant': {
    severity: 'note',
    hint: "That is right for a GPU that drives a display or is kept from Kubernetes. Otherwise, see the plugin's or the DRA driver's pod and log.",
  },
  'offered-twice': {
    repair: 'offered-twice',
    message: (f) =>
      `${allOf(f.names ?? [])} offer the same ${f.ids.length > 1 ? `${f.ids.length} devices` : 'device'}: ${someOf(f.ids, 4)}.`,
    hint: 'Have only one of them offer the device.',
  },
  'release-blocked': {
    repair: 'release-blocked',
    message: (f) => `${f.pod} should have been deleted ${f.value} ago. It runs nothing, and still keeps ${f.what}.`,
    hint: "`kubectl describe pod` and the kubelet's log say what holds it up, such as a volume or a DRA driver.",
  },
  'release-blocked/unprepare': {
    hint: "The DRA driver does not unprepare its claim: see the driver's pod on this node, and its log. A forced deletion would leave the device prepared.",
  },

  unaccounted: {
    repair: 'unexplained',
    certainty: 'probable',
    message: (f) => `${f.who} runs, and the kubelet lists its pod without it.`,
    hint: 'Check again, to rule out sources that were read at different times. If it stays, keep a snapshot for a bug report.',
  },
  'unaccounted/lasting': {
    message: (f) => `The sources keep disagreeing about ${f.namespace ? f.who : f.resource}: ${f.value}.`,
    hint: "See the kubelet's log: it may be unable to reach the API server or the container runtime.",
  },
  'unaccounted/request': {
    message: (f) => `${f.who} asks for ${f.asked} of ${f.resource}, and the kubelet records ${f.value}.`,
  },
  'unaccounted/unasked-claim': { message: (f) => `${f.who} asks for no claim, and the kubelet records ${f.list}.` },
  'unaccounted/claim': {
    message: (f) => `${f.who} has ${f.list} by the kubelet, and ${someOf(f.otherNames ?? [])} by its claim ${f.value}.`,
  },
  'unaccounted/reserved': { message: (f) => `${f.who} has CPUs ${f.value}, which are not allocatable.` },
  'unaccounted/not-in-spec': { message: (f) => `${f.who} runs, and its pod's spec has no such container.` },
  'unaccounted/unlisted': { message: (f) => `${f.who} runs with a device, and the kubelet does not list its pod.` },
  'unaccounted/not-offered': { message: (f) => `${f.what} is not offered.` },
  'unaccounted/contested': { message: (f) => `${f.what} is held by ${f.list}.` },
  'unaccounted/renamed': { message: (f) => `${f.what} is in ${f.value}, whose claim is for ${f.list}.` },

  'restart-risk': {
    repair: 'restart-risk',
    ...risk((f) => `it asks for ${f.resource}`),
    hint: (f) => `${IF_LATE}${f.after ? '' : ` ${UNKNOWN_VERSION} before 1.25.10 do not do this.`} ${DRAIN}`,
  },
  'restart-risk/reboot': { cause: 'plugin-late' },
  'restart-risk/finished-init': risk((f) => `its finished init container ${f.container} asked for ${f.resource}`, {
    cause: 'init-container',
  }),
  'restart-risk/not-running': risk((f) => `its container ${f.container} asks for ${f.resource} and is not running`, {
    cause: 'plugin-late',
  }),
  'restart-risk/restarted': risk(
    (f) =>
      `its container ${f.container}, which asks for ${f.resource}, has restarted, and the kubelet may look at the dead one`,
    { cause: 'container-restarted' },
  ),
  'restart-risk/version': risk((f) => `this version rejects even running pods with ${f.resource}`, {
    cause: 'plugin-late',
  }),
  'restart-risk/withdrawn': risk((f) => `it holds ${f.resource} ${f.list}, which the node no longer offers`, {
    hint: `That happens however soon the plugin is back. ${DRAIN}`,
  }),
  'restart-risk/unsaved': {
    cause: 'checkpoint-missing',
    message: (f) => `A ${event(f)} can take the devices of ${f.pod}: the device checkpoint lacks its ${f.resource}.`,
    hint: 'The next kubelet will not know the allocation, and can give it to another pod. Drain the node first.',
  },
  'restart-risk/forgotten': risk((f) => `the kubelet has forgotten its ${f.resource}, and must allocate it again`, {
    cause: 'plugin-late',
    hint: `${IF_LATE} Even if not, a restart does not bring the record back. Drain the node first.`,
  }),
  'restart-risk/own-cpus': risk(
    (f) =>
      `under full-pcpus-only the kubelet counts the ${counted(f.asked ?? 0, 'CPU')} of its container ${f.container} as taken, and finds only ${f.before} free`,
    {
      cause: 'own-allocation',
      hint: (f) =>
        `Every restart does this while the node is this full.${f.after ? '' : ` ${UNKNOWN_VERSION} before 1.27 do not.`} ${DRAIN}`,
    },
  ),
  'restart-risk/own-memory': risk(
    (f) =>
      `the kubelet allocates ${describeDemands(f.demands ?? [])} again for its finished init container ${f.container}, and does not find that much free`,
    { cause: 'own-allocation', hint: `Ask for less memory in the init container. ${DRAIN}` },
  ),
  'restart-risk/pod-level': risk('it has pod-level CPUs, which this version does not find again when it starts', {
    hint: DRAIN,
  }),
  'restart-risk/reload': {
    certainty: 'probable',
    message: (f) =>
      `\`systemctl daemon-reload\` can take the GPUs of ${f.pod}: systemd manages its cgroup, and its spec has no /dev/nvidia device.`,
    hint: 'Its GPUs then fail with "Failed to initialize NVML: Unknown Error" until the pod is recreated. Drain the node first. To prevent it, hand out GPUs by CDI, or set PASS_DEVICE_SPECS=true in the device plugin.',
  },

  'duplicate-entries': {
    repair: 'start-blocked',
    message: (f) => `${f.who} has ${f.count} entries for the ${counted(f.asked ?? 0, 'device')} of claim ${f.list}.`,
    hint: "Each failed try to prepare the claim adds its devices again, until the reply is too large for the node's agents. See the pod's events and the DRA driver's log, then delete the pod.",
  },
  'allocatable-changed': {
    repair: 'device-unavailable',
    message: (f) => {
      const [gone, added] = [f.names ?? [], f.otherNames ?? []];
      const parts = [
        gone.length > 0 && `no longer offers ${idsOf(f, gone)}`,
        added.length > 0 && `now offers ${idsOf(f, added)}`,
      ];
      return `The node ${parts.filter(Boolean).join(' and ')}.`;
    },
    hint: "Devices come and go with their health and with their plugin: see the plugin's pod and log.",
  },
  'allocatable-changed/count': {
    message: (f) => `The node offers ${f.after} of ${f.resource}, and offered ${f.before}.`,
  },
  'allocatable-changed/forgotten-error': {
    cause: 'device-unhealthy',
    message: (f) =>
      `${f.list} was unhealthy, and is offered again only because a restart made its plugin forget the error. It was not reset: ${f.others} still runs on it.`,
    hint: "See the node's dmesg for the Xid. Keep new pods away until the GPU has been reset or the node rebooted.",
  },
  'allocatable-changed/pinned': {
    hint: "The kubelet's reservations or policy changed, or the machine's CPUs, memory or huge pages did.",
  },
  'allocatable-changed/claims': {
    hint: (f) =>
      `A driver's devices come and go with their health. If it offers none, restart its pod on this node.${f.certainty === 'sure' ? '' : ' If AFTER was saved without its ResourceSlices, add them instead.'}`,
  },
  'kubelet-changed': {
    message: (f) => `The kubelet changed its ${f.names?.join(', its ')}.`,
    hint: 'Nothing needs doing if the change was meant.',
  },

  'pod-added': {
    message: (f) => `${f.pod} is new${f.list && `: it ${f.names?.join(' and ')}`}.`,
    hint: 'The kubelet lists every pod that is bound to the node, also static ones.',
  },
  'pod-removed': {
    message: (f) => `${f.pod} is no longer listed.`,
    hint: 'It was deleted or, in v1 from 1.34, has finished.',
  },
  'pod-finished': {
    message: (f) => `${f.pod} has finished${f.value ? ` (${f.value})` : f.isRefused ? ', or was rejected' : ''}.`,
    hint: 'It stays listed, from 1.34 by v1alpha1 only, until it is deleted.',
  },
  'pod-recreated': {
    message: (f) => `${f.pod} was recreated: its UID was ${f.before} and is ${f.after}.`,
    hint: 'A new pod under an old name gets its own allocation.',
  },
  'finished-pod': {
    message: (f) =>
      `${f.who} ${f.isRefused ? 'was rejected' : `has ${f.value}`} and is still listed${f.resource ? `, with ${f.what}` : ''}.`,
    hint: 'That is normal through 1.33, and in v1alpha1. The kubelet will give its devices to the next pod that asks.',
  },
  'api-difference': {
    message: (f) => `${f.who} is listed by ${f.value} only.`,
    hint: 'The pod was added or removed between the two calls.',
  },
  'api-difference/finished': {
    message: (f) => `${f.who} is listed by v1alpha1 only, so it has finished or was rejected.`,
    hint: 'From 1.34, v1 hides finished pods and v1alpha1 lists them until they are deleted.',
  },
  'api-difference/sidecar': {
    message: (f) => `${f.who} is listed by v1 only, so it is a sidecar.`,
    hint: 'v1alpha1 never lists sidecars, the init containers that keep running.',
  },
  'api-difference/unlisted-sidecar': {
    message: (f) => `This kubelet does not list the sidecar ${f.who}, which holds ${f.list}.`,
    hint: 'Before 1.30, the kubelet lists no sidecars. `podres get` and `podres devices` take them from the checkpoints.',
  },
  'stranded-allocation': {
    message: (f) => `${f.who}, ${probably(f)}a finished init container, still holds ${f.what}.`,
    hint: 'The kubelet does not list this, and no other pod can have it until this one ends. Ask for less in the init container.',
  },
  'stale-entry': {
    message: (f) =>
      `${fileOf(f)} has ${f.what} for ${f.who}. That pod ${f.certainty === 'sure' ? 'is gone' : 'is not in the pod list, so it is probably gone'}.`,
    hint: 'The kubelet usually drops the entry when it admits the next pod.',
  },
  'sees-all-devices': {
    message: (f) => `${f.who} asks the runtime for all GPUs, whatever it holds.`,
    hint: 'Monitoring pods do this on purpose. For others, remove NVIDIA_VISIBLE_DEVICES=all from the pod or its image.',
  },
  'sees-all-devices/index': {
    message: (f) => `${f.who} picks GPUs by their numbers, so it can see others than it holds.`,
    hint: 'Remove NVIDIA_VISIBLE_DEVICES from the pod: the device plugin sets it.',
  },
  'sees-all-devices/privileged': {
    message: (f) => `${f.who} is privileged, so it can use every GPU of the node and not only its own.`,
    hint: 'A privileged container gets every device node. Drop `privileged: true`, unless it needs that.',
  },
  'numa-split': {
    repair: 'unexplained',
    message: (f) =>
      `${f.who} has ${f.what} on NUMA node ${f.numaNodes} and ${f.list || 'its memory'} on ${f.homeNumaNodes}.`,
    hint: 'Traffic between them crosses sockets. The topology manager policy single-numa-node prevents this.',
  },
  'numa-split/despite-policy': {
    severity: 'warning',
    hint: 'The policy single-numa-node should prevent this. The pod is probably older than the policy, or the kubelet lost a checkpoint: recreate the pod.',
  },
  'shared-cpu-pool': {
    message: (f) =>
      `CPUs ${formatCpuSet(f.ids.map(Number))}, listed for ${counted(f.asked ?? 0, 'container')}, are the shared pool.`,
    hint: 'Through 1.22, the kubelet lists the pool for every container without exclusive CPUs. It is no allocation.',
  },
  'kubelet-down': {
    message: (f) => `${f.value}`,
    hint: 'The watch goes on, and compares what the kubelet lists when it is back.',
  },
  'kubelet-up': {
    message: (f) => `The kubelet answers again, after about ${f.value}.${f.rebooted ? ' The node rebooted.' : ''}`,
    hint: 'Changes follow once it has its pods back.',
  },
  resolved: {
    message: (f) => `This is over: ${f.value}.`,
    hint: 'If you tainted the node for the repair, remove the taint.',
  },
});

function superseded(what: string): Wording {
  return {
    severity: 'note',
    message: (f) =>
      `${f.pod} ${what}${f.before ? ` ${f.before} ago` : ''}, and its controller has replaced it${f.after ? ` with ${f.after}` : ''}.`,
    hint: (f) =>
      `It does no harm. To clear it: kubectl delete pod -n ${shellWord(f.namespace ?? '')} -- ${shellWord(f.pod.replace(/^.*?\//, ''))}`,
  };
}

function maybeStopped(what: string): Wording {
  return {
    severity: 'warning',
    certainty: 'probable',
    message: (f) => `${f.pod} ${what}.`,
    hint: 'The kubelet probably rejected it when it started: see `kubectl describe pod`. Recreate it only if it had not finished its work.',
  };
}

function ailment({ witnesses, list }: Subject): string {
  return witnesses.includes('slices') ? `is tainted${list && ` (${list})`}` : 'its driver calls unhealthy';
}

/** Why an allocation was lost. */
const WHY_LOST: Partial<Record<Cause, Text>> = {
  'checkpoint-missing': (f) => `The kubelet logged that ${fileOf(f)} was missing when it started.`,
  'checkpoint-corrupt': (f) => `The kubelet logged that ${fileOf(f)} was corrupt when it started.`,
  'policy-changed': (f) =>
    f.before
      ? `The ${f.resource === CPU ? 'CPU' : 'memory'} policy changed from ${f.before} to ${f.after}.`
      : `The kubelet logged that ${fileOf(f)} no longer matched its configuration.`,
  'hardware-changed': (f) =>
    `The ${f.resource === CPU ? 'online CPUs' : 'memory of the NUMA nodes'} changed, so the kubelet could not keep ${fileOf(f)}.`,
  'container-restarted': 'The container restarted, and some kubelets then drop what was pinned for it.',
};

export type FindingKey = keyof typeof WORDS;
export type FindingData = Partial<Omit<Finding, 'code' | 'message' | 'hint'>> & Details;

function fill(text: Text | undefined, subject: Subject): string {
  return typeof text === 'function' ? text(subject) : (text ?? '');
}

function subjectOf(finding: Omit<Finding, 'message' | 'hint'>, details: Details): Subject {
  const { resource, ids, otherHolders } = finding;
  return {
    who: holderLabel(finding),
    ...details,
    ...finding,
    pod: holderPodLabel(finding),
    what: describeResources({ resource: resource ?? '', ids }).trim(),
    others: someOf(otherHolders.map(holderLabel), 4),
    list: someOf(details.names ?? []),
  };
}

export function newFinding(key: FindingKey, data: FindingData): Finding {
  const code = key.split('/')[0] as Code;
  const wording: Wording = { ...WORDS[code], ...WORDS[key] };
  const finding = {
    code,
    severity: data.severity ?? wording.severity ?? CATALOGUE[code].severity,
    certainty: data.certainty ?? wording.certainty ?? 'sure',
    node: data.node ?? null,
    namespace: data.namespace ?? null,
    pod: data.pod ?? null,
    uid: data.uid ?? null,
    container: data.container ?? null,
    resource: data.resource ?? null,
    ids: data.ids ?? [],
    previousIds: data.previousIds ?? [],
    otherHolders: data.otherHolders ?? [],
    count: data.count ?? null,
    witnesses: data.witnesses ?? [],
    cause: data.cause === undefined ? (wording.cause ?? null) : data.cause,
  };
  const subject = subjectOf(finding, data);
  return Object.assign(finding, { message: fill(wording.message, subject), hint: fill(wording.hint, subject) });
}

export function allocationFinding(
  key: FindingKey,
  { pod, container, resource, ids }: Allocation,
  more: FindingData = {},
): Finding {
  return newFinding(key, { ...holderOf(pod, container), resource, ids, ...more });
}

/** Empty for a cause that is not one of a lost allocation. */
export function whyLost(finding: Finding, details: Details = {}): string {
  return finding.cause ? fill(WHY_LOST[finding.cause], subjectOf(finding, details)) : '';
}

export function repairOf(code: Code): NonNullable<Wording['repair']> {
  const { repair = 'unexplained' }: Wording = WORDS[code];
  return repair;
}
