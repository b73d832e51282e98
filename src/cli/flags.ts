// The flags that several commands share.
import { InvalidArgumentError, Option } from 'commander';
import { DEFAULT_AGENT_NAMESPACE } from '../cluster/manifest.ts';
import { SEVERITIES, type Severity } from '../model/finding.ts';
import { parseDuration } from '../model/quantity.ts';
import type { Filter } from '../model/snapshot.ts';
import { nearest } from '../model/suggest.ts';
import { API_CHOICES, type ApiChoice } from '../node/listing.ts';

export type Format = 'table' | 'wide' | 'json' | 'jsonl' | 'yaml' | 'name' | 'raw';

/** What commander gives for the flags below. Durations are milliseconds. */
export interface SourceFlags {
  socket?: string;
  rootDir?: string;
  hostRoot?: string;
  api?: ApiChoice;
  timeout: number;
  wait?: number;
  with?: string[];
  node?: string[];
  allNodes?: boolean;
  nodeSelector?: string;
  context?: string;
  kubeconfig?: string;
  agentNamespace?: string;
  concurrency?: number;
}

export interface OutputFlags {
  output: Format;
  headers: boolean;
  color: 'auto' | 'always' | 'never';
}

interface FilterFlags {
  namespace?: string;
  pod?: string;
  container?: string;
  resource?: string;
  holding?: boolean;
}

/** The flags of every command that reads a node and prints something about it. */
export interface ViewFlags extends SourceFlags, OutputFlags, FilterFlags {}

export interface ReportFlags extends ViewFlags {
  failOn: Severity | 'never';
}

export function checkedChoice(text: string, choices: readonly string[]): string {
  if (choices.includes(text)) return text;
  const [near] = nearest(text, choices);
  throw new InvalidArgumentError(`${near ? `Did you mean ${near}? ` : ''}The choices are ${choices.join(', ')}.`);
}

function choiceFlag(flags: string, description: string, choices: readonly string[]): Option {
  return new Option(flags, description).choices(choices).argParser((text) => checkedChoice(text, choices));
}

/** Node's timers go no further than 2^31 ms, and kubectl is given several times --timeout. */
const LONGEST_TIMER_MS = 24 * 3600 * 1000;

interface DurationRules {
  preset?: string;
  allowsZero?: boolean;
  isUnbounded?: boolean;
}

export function durationFlag(name: string, description: string, rules: DurationRules = {}): Option {
  const option = new Option(`--${name} <duration>`, description).argParser((text) => {
    const ms = parseDuration(text);
    if (ms === null) throw new InvalidArgumentError('A duration looks like 500ms, 30s or 1m30s.');
    if (ms === 0 && !rules.allowsZero) throw new InvalidArgumentError('It must be longer than 0.');
    if (ms > LONGEST_TIMER_MS && !rules.isUnbounded) throw new InvalidArgumentError('The limit is 24h.');
    return ms;
  });
  return rules.preset ? option.default(parseDuration(rules.preset), rules.preset) : option;
}

export function repeatableFlag(flags: string, description: string): Option {
  return new Option(flags, `${description}; repeatable`).argParser((text, earlier: string[] = []) => [
    ...earlier,
    text,
  ]);
}

function inGroup(heading: string, options: Option[]): Option[] {
  return options.map((option) => option.helpGroup(heading));
}

export function callFlags(defaultApi: ApiChoice): Option[] {
  return [
    choiceFlag('--api <version>', `the API to ask; ${defaultApi} unless given`, API_CHOICES),
    durationFlag('timeout', 'the limit for one call', { preset: '10s' }),
  ];
}

export function kubeletFlags(defaultApi: ApiChoice, { waits = false } = {}): Option[] {
  const wait = 'how long to wait for a restarting kubelet; 0 never waits';
  return inGroup('Kubelet:', [
    new Option('--socket <path>', 'the pod-resources socket; also PODRES_SOCKET'),
    new Option('--root-dir <dir>', "the kubelet's root directory").conflicts('socket'),
    new Option('--host-root <dir>', "where the node's file system is mounted"),
    ...callFlags(defaultApi),
    ...(waits ? [durationFlag('wait', wait, { preset: '30s', allowsZero: true })] : []),
    evidenceFlag(),
  ]);
}

export function evidenceFlag(): Option {
  return repeatableFlag('--with <file>', 'add a pod list, allocatable reply or checkpoint');
}

export function agentNamespaceFlag(): Option {
  return new Option('--agent-namespace <name>', "the agents' namespace")
    .default(DEFAULT_AGENT_NAMESPACE)
    .argParser((text) => {
      if (/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(text)) return text;
      throw new InvalidArgumentError('A namespace has lower-case letters, digits and dashes.');
    });
}

function positiveCount(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number, at least 1.');
}

export function clusterFlags(): Option[] {
  const local = ['socket', 'rootDir', 'hostRoot'];
  return inGroup('Through kubectl (see `podres manifest`):', [
    repeatableFlag('--node <name>', 'read this node').conflicts([...local, 'allNodes', 'nodeSelector']),
    new Option('--all-nodes', 'read every node').conflicts(local),
    new Option('--node-selector <labels>', 'read the nodes with these labels').conflicts(local),
    new Option('--context <name>', "kubectl's context"),
    new Option('--kubeconfig <file>', "kubectl's configuration"),
    agentNamespaceFlag(),
    new Option('--concurrency <count>', 'nodes read at a time').default(16).argParser(positiveCount),
  ]);
}

export function filterFlags(): Option[] {
  return inGroup('Filters (they select output; the whole node is analysed):', [
    new Option('-n, --namespace <name>', 'only this namespace'),
    new Option('--pod <glob>', 'only these pods'),
    new Option('--container <glob>', 'only these containers'),
    new Option('--resource <glob>', 'only these resources, such as *gpu or cpu'),
    new Option('--holding', 'hide what holds nothing'),
    new Option('-A, --all-namespaces', 'accepted; all namespaces are the default'),
  ]);
}

export function colourFlag(): Option {
  return choiceFlag('--color <when>', 'when to use colour', ['auto', 'always', 'never']).default('auto');
}

export const DATA_FORMATS: Format[] = ['table', 'wide', 'json', 'jsonl', 'yaml', 'name'];

export function outputFlags(formats: Format[] = DATA_FORMATS): Option[] {
  return inGroup('Output:', [
    choiceFlag('-o, --output <format>', 'the format', formats).default('table'),
    new Option('--no-headers', 'leave out table headers'),
    colourFlag(),
  ]);
}

export function failOnFlag(preset: Severity): Option {
  const description = 'the lowest severity that gives status 1';
  return choiceFlag('--fail-on <severity>', description, [...SEVERITIES, 'never'])
    .default(preset)
    .helpGroup('Output:');
}

export function filterOf({ namespace, pod, container, resource, holding }: FilterFlags): Filter {
  return {
    namespace: namespace ?? null,
    pod: pod ?? null,
    container: container ?? null,
    resource: resource ?? null,
    holding: holding ?? false,
  };
}
