// The kubelet log lines that podres recognises, and what each one means. All other lines are ignored.

import type { ResourceKind } from '../../model/enums.ts';
import { isAdmissionFailure } from '../../model/pod.ts';
import { refusalOf } from '../../model/refusal.ts';
import type { CheckpointEvent, KubeletStart, RefusedPod } from '../../model/schema/log.ts';
import { deviceProblemOf } from '../device-problem.ts';
import { type Keys, keysOf, type LogLine } from './entry.ts';

/** What a line adds to the record of its kubelet start. */
export interface LineFacts extends Partial<KubeletStart> {
  /** A claim that List asked for and the kubelet had no record of. Empty if the line does not name it. */
  unknownClaim?: string;
}
type Reader = (entry: LogLine) => LineFacts;

/** Patterns in the errors with which the kubelet exits over a checkpoint. The first match counts. */
const PROBLEMS: [RegExp, CheckpointEvent['problem']][] = [
  [/differs from state checkpoint policy/, 'policy-differs'],
  [/doesn't match with CPUs in state/, 'cpus-differ'],
  [/machine state is different|memory assignment uses/, 'memory-differs'],
  [/not all reserved cpus|strictly reserved cpus/, 'reserved-cpus-differ'],
  [/overlaps with default cpuset/, 'pool-overlaps'],
  [/default cpuset cannot be empty/, 'pool-empty'],
  [/checkpoint is corrupted|could not restore state from checkpoint|failed to get checkpoint/, 'corrupt'],
];

const MANAGERS: [RegExp, ResourceKind][] = [
  [/dra_manager_state/, 'claims'],
  [/memory[ _]?manager/i, 'memory'],
  [/cpu[ _]?manager|cpuset|CPUs in state/i, 'cpus'],
];

function checkpoint(kind: ResourceKind, problem: CheckpointEvent['problem']): Reader {
  return ({ time }: LogLine): LineFacts => ({ events: [{ event: 'checkpoint', kind, problem, time }] });
}

/** The same lines also report failures that have nothing to do with a checkpoint. */
function fatalCheckpointError(line: LogLine): LineFacts {
  const { text } = line;
  const kind = MANAGERS.find(([name]) => name.test(text))?.[1];
  const problem = PROBLEMS.find(([words]) => words.test(text))?.[1];
  return kind && problem ? checkpoint(kind, problem)(line) : {};
}

function podIn({ pod = '', podUID: uid }: Keys): Pick<RefusedPod, 'namespace' | 'name' | 'uid'> | null {
  const [namespace, name] = pod.split('/');
  return namespace && name ? { namespace, name, uid: uid ?? null } : null;
}

/** Before 1.31 only a failed predicate is logged, and without the reason that the pod's status gets. */
function podRejected({ text, time }: LogLine): LineFacts {
  const keys = keysOf(text);
  const { err = '', message = err } = keys;
  const reason = keys.reason ?? `OutOf${/enough resource: ([\w./-]+)/.exec(err)?.[1]}`;
  const pod = podIn(keys);
  if (!pod || !isAdmissionFailure(reason)) return {};
  return { events: [{ event: 'pod-refused', ...pod, reason, refusal: refusalOf(reason, message), time }] };
}

function podBlocked({ text, time }: LogLine): LineFacts {
  const keys = keysOf(text);
  const pod = podIn(keys);
  // Some errors say what failed only in the line's own message.
  const problem = deviceProblemOf(`${text.split('"', 2)[1]}: ${keys.err}`);
  return pod && problem ? { events: [{ event: 'pod-blocked', ...pod, problem, firstTime: time, time }] } : {};
}

function claimUnknown({ text }: LogLine): LineFacts {
  return { unknownClaim: /(?:ResourceClaim|for claim|claim:) ([\w.-]+)/.exec(keysOf(text).err ?? '')?.[1] ?? '' };
}

function plugin(event: 'plugin-registered' | 'plugin-devices' | 'plugin-gone'): Reader {
  return ({ text, time }: LogLine): LineFacts => {
    const named =
      /(?: resource(?:Name)?=| resource name )"([\w.-]+\/[\w.-]+)"|plugin ([\w.-]+\/[\w.-]+) with error/.exec(text);
    const resource = named?.[1] ?? named?.[2];
    if (!resource) return {};
    if (event === 'plugin-gone') return { events: [{ event, resource, time }] };
    if (event === 'plugin-registered') return { events: [{ event, resource, isSecond: false, time }] };
    return { events: [{ event, resource, count: Number(/resourceCapacity=(\d{1,9})/.exec(text)?.[1] ?? 0), time }] };
  };
}

function setting(field: 'version' | 'node' | `${'cpu' | 'memory' | 'topology'}Policy`, value: RegExp): Reader {
  return ({ text }: LogLine): LineFacts => ({ [field]: value.exec(text)?.[1] ?? null });
}

const VERSION = setting('version', /\b(v\d+\.\d+\.[\w.+-]+)/);
const POLICY = /(?:olicy(?:Name)?="|with )([\w-]+)(?:"| policy)/;

/** Keyed by the start of the message. Through 1.20 the lines have no keys, and some are worded differently. */
const KNOWN_LINES: Record<string, Reader> = {
  'Kubelet version': VERSION,
  // The API server logs this too, and k3s and MicroK8s run it in the kubelet's process.
  'Version: v1.': (line) => (/^Version: v1\.(?:1?\d|20)\./.test(line.text) ? VERSION(line) : {}),
  'Started kubelet': ({ time }) => ({ time, isSeen: true }),
  'Attempting to register node': setting('node', /register node(?:".* node="| )([\w.-]+)/),
  'Starting CPU manager': setting('cpuPolicy', POLICY),
  '[cpumanager] starting with': setting('cpuPolicy', POLICY),
  'Starting memorymanager': setting('memoryPolicy', POLICY),
  'Creating topology manager with': setting('topologyPolicy', POLICY),

  'Failed to read data from checkpoint': checkpoint('devices', 'missing'),
  'Failed to retrieve checkpoint': checkpoint('devices', 'missing'),
  'Continue after failing to read checkpoint file': checkpoint('devices', 'corrupt'),
  // The CPU manager says this only when it found no state.
  'Static policy initialized': checkpoint('cpus', 'missing'),
  'Unable to get container claim info state': claimUnknown,

  'Could not initialize checkpoint manager': fatalCheckpointError,
  'Static policy invalid state': fatalCheckpointError,
  'invalid state, please drain node': fatalCheckpointError,
  'Invalid state, please drain node': fatalCheckpointError,
  'Failed to start ContainerManager': fatalCheckpointError,
  'command failed': fatalCheckpointError,

  'Got registration request from device plugin': plugin('plugin-registered'),
  'State pushed for device plugin': plugin('plugin-devices'),
  'ListAndWatch ended unexpectedly': plugin('plugin-gone'),
  'listAndWatch ended unexpectedly': plugin('plugin-gone'),
  'Endpoint became unhealthy': plugin('plugin-gone'),

  'Pod admission denied': podRejected,
  'Predicate failed on Pod': podRejected,
  'Failed to prepare dynamic resources': podBlocked,
  'Error syncing pod, skipping': podBlocked,
};

/** From 1.35 the line does not name its manager. Only the memory manager's policies are capitalised. */
const MANAGER_STARTING = /Starting\\*"[\s,].{0,80}?\bpolicy\\*"?[=:]\\*"(none|static|None|Static)\b/;

const BEGINNINGS = Object.keys(KNOWN_LINES);

/** A quick test that skips most lines without parsing them. */
export const MAY_BE_KNOWN = new RegExp(
  [
    ...BEGINNINGS.map((words) => words.replaceAll(/[[\].]/g, '\\$&').replaceAll(' ', '\\s')),
    MANAGER_STARTING.source,
  ].join('|'),
);

export function factsOfLine(entry: LogLine): LineFacts {
  const policy = entry.text.startsWith('"Starting"') ? MANAGER_STARTING.exec(entry.text)?.[1] : undefined;
  if (policy) return /^[a-z]/.test(policy) ? { cpuPolicy: policy } : { memoryPolicy: policy };
  const words = BEGINNINGS.find((each) => entry.text.startsWith(each, entry.text.startsWith('"') ? 1 : 0));
  return (words && KNOWN_LINES[words]?.(entry)) || {};
}
