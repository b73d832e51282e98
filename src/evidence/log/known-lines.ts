// The lines of a kubelet's log that podres knows, and what each one tells. All others are passed over.
import { isAdmissionFailure } from '../../model/pod.ts';
import { refusalOf } from '../../model/refusal.ts';
import type { CheckpointEvent, KubeletStart } from '../../model/schema/log.ts';
import type { ResourceKind } from '../../model/snapshot.ts';
import { keysOf, type LogLine } from './entry.ts';

/** What a line adds to its start. */
export type News = Partial<KubeletStart>;
type Reader = (entry: LogLine) => News;

/** In the errors with which a manager gives up. The first match counts. */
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

function checkpoint(kind: ResourceKind, problem: CheckpointEvent['problem']): News {
  return { events: [{ event: 'checkpoint', kind, problem }] };
}

/** The same lines tell of failures that have nothing to do with a checkpoint. */
function gaveUp({ text }: LogLine): News {
  const kind = MANAGERS.find(([name]) => name.test(text))?.[1];
  const problem = PROBLEMS.find(([words]) => words.test(text))?.[1];
  return kind && problem ? checkpoint(kind, problem) : {};
}

function podRefused({ text }: LogLine): News {
  const { pod = '', podUID: uid = null, reason = '', message = '' } = keysOf(text);
  const [namespace, name] = pod.split('/');
  if (!namespace || !name || !isAdmissionFailure(reason)) return {};
  return { events: [{ event: 'pod-refused', namespace, name, uid, reason, refusal: refusalOf(reason, message) }] };
}

function pluginRegistered({ text }: LogLine): News {
  const resource = /"([\w.-]+\/[\w.-]+)"/.exec(text.slice(text.lastIndexOf(' resource')))?.[1];
  return resource ? { events: [{ event: 'plugin-registered', resource }] } : {};
}

function setting(field: 'version' | 'node' | `${'cpu' | 'memory' | 'topology'}Policy`, value: RegExp): Reader {
  return ({ text }: LogLine): News => ({ [field]: value.exec(text)?.[1] ?? null });
}

const VERSION = setting('version', /\b(v\d+\.\d+\.[\w.+-]+)/);
const POLICY = /(?:olicy(?:Name)?="|with )([\w-]+)(?:"| policy)/;

/** By how the message begins. Through 1.20 the lines have no keys, and some have other words. */
const KNOWN_LINES: Record<string, Reader> = {
  'Kubelet version': VERSION,
  'Version: v1.': VERSION,
  'Started kubelet': ({ time }) => ({ time, isSeen: true }),
  'Attempting to register node': setting('node', /register node(?:".* node="| )([\w.-]+)/),
  'Starting CPU manager': setting('cpuPolicy', POLICY),
  '[cpumanager] starting with': setting('cpuPolicy', POLICY),
  'Starting memorymanager': setting('memoryPolicy', POLICY),
  'Creating topology manager with': setting('topologyPolicy', POLICY),

  'Failed to read data from checkpoint': () => checkpoint('devices', 'missing'),
  'Failed to retrieve checkpoint': () => checkpoint('devices', 'missing'),
  'Continue after failing to read checkpoint file': () => checkpoint('devices', 'corrupt'),
  // The CPU manager says this only when it found no state.
  'Static policy initialized': () => checkpoint('cpus', 'missing'),
  'Unable to get container claim info state': () => checkpoint('claims', 'missing'),

  'Could not initialize checkpoint manager': gaveUp,
  'Static policy invalid state': gaveUp,
  'Invalid state, please drain node': gaveUp,
  'Failed to start ContainerManager': gaveUp,
  'command failed': gaveUp,

  'Got registration request from device plugin': pluginRegistered,
  'Pod admission denied': podRefused,
};

const BEGINNINGS = Object.keys(KNOWN_LINES);

/** A quick test of a whole line or of many, so that only a few are taken apart. */
export const MAY_BE_KNOWN = new RegExp(
  BEGINNINGS.map((words) => words.replaceAll(/[[\].]/g, '\\$&').replaceAll(' ', '\\s')).join('|'),
);

export function newsOf(entry: LogLine): News {
  const words = BEGINNINGS.find((each) => entry.text.startsWith(each, entry.text.startsWith('"') ? 1 : 0));
  return (words && KNOWN_LINES[words]?.(entry)) || {};
}
