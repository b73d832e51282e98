// The commands of a repair. Every name in them is quoted here, and nowhere else.
import { CHECKPOINT_PATHS } from '../../model/checkpoint.ts';
import { groupsOf } from '../../model/collections.ts';
import type { ResourceKind } from '../../model/enums.ts';
import { shellWord } from '../../model/phrases.ts';
import type { RepairStep } from '../../model/schema/incident.ts';
import type { PodFacts, RepairFacts } from './facts.ts';

/** How the user reached the node. */
export interface Invoked {
  sourceKind: 'local' | 'cluster' | 'file';
  /** Each flag with its value. */
  given: string[][];
  /** Whether the host's name is probably not the Node's. */
  isNameDoubted: boolean;
}

export interface Target extends Invoked {
  node: string | null;
}

export type NamedPod = PodFacts & { namespace: string; name: string };

const KUBECTL_FLAGS = ['--context', '--kubeconfig'];
const LOCAL_FLAGS = ['--socket', '--root-dir', '--host-root', '--runtime-endpoint'];
const CLUSTER_FLAGS = ['--agent-namespace', '--no-agent'];

/** Set by the step that cordons a node whose name is not known. */
const NODE_VARIABLE = '"$node"';

export function targetOf(node: string | null, { nodeName }: RepairFacts, invoked: Invoked): Target {
  return { ...invoked, node: nodeName ?? (invoked.isNameDoubted ? null : node) };
}

export function isNamed(pod: PodFacts): pod is NamedPod {
  return Boolean(pod.namespace && pod.name);
}

function line(words: string[]): string {
  return words.map(shellWord).join(' ');
}

function flagsOf({ given }: Invoked, names: string[]): string[] {
  return given.filter(([flag = '']) => names.includes(flag)).flat();
}

/** A name that begins with a dash must not be read as a flag. */
function withNames(names: string[], flags: string[] = []): string[] {
  return names.some((name) => name.startsWith('-')) ? [...flags, '--', ...names] : [...names, ...flags];
}

function kubectl(target: Target, ...words: string[]): string {
  return line(['kubectl', ...flagsOf(target, KUBECTL_FLAGS), ...words]);
}

export function step(text: string, command: string | null = null): RepairStep {
  return { text, command };
}

/** One step for each namespace. */
export function onPods(text: string, pods: PodFacts[], target: Target, verb: string, ...flags: string[]): RepairStep[] {
  return groupsOf(pods.filter(isNamed), ({ namespace }) => namespace).map((group) => {
    const names = group.map(({ name }) => name).sort();
    return step(text, kubectl(target, verb, 'pod', '-n', group[0].namespace, ...withNames(names, flags)));
  });
}

export function cordon(target: Target, { namespace, name }: NamedPod): string {
  if (target.node !== null) return kubectl(target, 'cordon', ...withNames([target.node]));
  const nodeOfPod = kubectl(
    target,
    'get',
    'pod',
    '-n',
    namespace,
    ...withNames([name], ['-o', 'jsonpath={.spec.nodeName}']),
  );
  return `node=$(${nodeOfPod}) && ${kubectl(target, 'cordon')} ${NODE_VARIABLE}`;
}

export function uncordon(target: Target): string {
  return target.node === null
    ? `${kubectl(target, 'uncordon')} ${NODE_VARIABLE}`
    : kubectl(target, 'uncordon', ...withNames([target.node]));
}

export function create(file: string, target: Target): string {
  return kubectl(target, 'create', '-f', file);
}

export function podsOfNode(target: Target, format: 'wide' | 'json'): string {
  const selector = target.node === null ? [] : ['--field-selector', `spec.nodeName=${target.node}`];
  return kubectl(target, 'get', 'pods', '-A', ...selector, '-o', format);
}

export function claimsIn(namespace: string, target: Target): string {
  return kubectl(target, 'get', 'resourceclaims', '-n', namespace, '-o', 'yaml');
}

/** crictl prints this much of an ID. */
const SHORT_ID = 13;

export function stopContainers(ids: string[], target: Target): string {
  const [, endpoint] = target.sourceKind === 'local' ? flagsOf(target, ['--runtime-endpoint']).slice(-2) : [];
  const flags = endpoint ? ['--runtime-endpoint', endpoint.startsWith('/') ? `unix://${endpoint}` : endpoint] : [];
  return line(['crictl', ...flags, 'stop', ...withNames(ids.map((id) => id.slice(0, SHORT_ID)))]);
}

/** As the node itself has it. */
function rootDir(target: Target): string {
  const [, given = ''] = flagsOf(target, ['--root-dir', '--socket']).slice(-2);
  const root = given.replace(/^unix:\/\//, '').replace(/\/pod-resources\/[^/]+$/, '');
  return root.startsWith('/') && !root.endsWith('.sock') ? root : '/var/lib/kubelet';
}

export function moveCheckpoint(kind: ResourceKind, target: Target): string {
  const path = `${rootDir(target)}/${CHECKPOINT_PATHS[kind]}`;
  return line(['mv', path, `${path}.old`]);
}

export function freeSpace(target: Target): string {
  return line(['df', '-h', rootDir(target)]);
}

/** podres on the live node: without the filters, and without the saved files, which will be out of date. */
export function podres(target: Target, ...words: string[]): string {
  const { sourceKind, node } = target;
  const reach = {
    local: flagsOf(target, [...LOCAL_FLAGS, ...KUBECTL_FLAGS]),
    cluster: [...(node === null ? [] : ['--node', node]), ...flagsOf(target, [...KUBECTL_FLAGS, ...CLUSTER_FLAGS])],
    file: flagsOf(target, KUBECTL_FLAGS),
  };
  return line(['podres', ...words, ...reach[sourceKind]]);
}

/** What `--before` names. */
export function plannedEvent(target: Target): string {
  return flagsOf(target, ['--before']).at(-1) ?? 'restart';
}

export function readsKubelet(target: Target): boolean {
  return flagsOf(target, ['--no-agent']).length === 0;
}

/** For the text of a step whose command is `podres`. */
export function wherePodresRuns({ sourceKind }: Target): string {
  return sourceKind === 'file' ? 'On the node, ' : '';
}

export function liveCheck(target: Target, needsPodList: boolean, ...flags: string[]): string {
  const check = podres(target, 'check', ...flags, ...flagsOf(target, ['--expect']));
  const readsPodList = target.sourceKind === 'cluster' || flagsOf(target, KUBECTL_FLAGS).length > 0;
  return needsPodList && !readsPodList ? `${podsOfNode(target, 'json')} | ${check} --with -` : check;
}
