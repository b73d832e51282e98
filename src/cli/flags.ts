// The flags that several commands share.

import { InvalidArgumentError, Option } from 'commander';
import type { Requirement } from '../analysis/report/requirements.ts';
import { REQUIREMENTS } from '../analysis/report/requirements.ts';
import { API_CHOICES, type ApiChoice } from '../collect/node/listing.ts';
import type { Needs } from '../collect/reader.ts';
import { DEFAULT_AGENT_NAMESPACE } from '../model/agent.ts';
import { CODES, type Code, SEVERITIES, type Severity } from '../model/catalogue.ts';
import { choiceFlag, durationFlag, repeatableChoice, repeatableFlag } from './flag-kinds.ts';

export type Format = 'table' | 'wide' | 'json' | 'jsonl' | 'yaml' | 'name' | 'raw' | 'prometheus';

/** What commander gives for the flags below. Durations are milliseconds. */
export interface SourceFlags {
  socket?: string;
  rootDir?: string;
  hostRoot?: string;
  runtimeEndpoint?: string;
  api?: ApiChoice;
  timeout: number;
  wait?: number;
  with?: string[];
  node?: string[];
  allNodes?: boolean;
  nodeSelector?: string;
  /** False with `--no-agent`. */
  agent?: boolean;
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

export interface FilterFlags {
  namespace?: string;
  pod?: string;
  container?: string;
  resource?: string;
  holding?: boolean;
}

export interface RequireFlags {
  require?: Requirement[];
}

/** The flags of every command that reads a node and prints something about it. */
export interface ViewFlags extends SourceFlags, OutputFlags, FilterFlags, RequireFlags {}

export interface ReportFlags extends ViewFlags {
  failOn: Severity | 'never';
  ignore?: Code[];
}

export function requireFlag(choices: readonly Requirement[] = REQUIREMENTS): Option {
  return repeatableChoice('--require <what>', 'status 2 unless this was read, or is so', choices);
}

export function ignoreFlag(): Option {
  return repeatableChoice('--ignore <code>', 'count these findings, and do not show them or fail on them', CODES);
}

function inGroup(heading: string, options: Option[]): Option[] {
  return options.map((option) => option.helpGroup(heading));
}

export function waitFlag(description = 'how long to wait for a restarting kubelet; 0 never waits'): Option {
  return durationFlag('wait', description, { preset: '30s', allowsZero: true });
}

export function runtimeFlag(description = 'the CRI socket, or none; also CONTAINER_RUNTIME_ENDPOINT'): Option {
  return new Option('--runtime-endpoint <path>', description);
}

/** `more` are those that only some commands have. */
export function kubeletFlags({ api }: Needs, more: Option[] = []): Option[] {
  return inGroup('Kubelet:', [
    new Option('--socket <path>', 'the pod-resources socket; also PODRES_SOCKET'),
    new Option('--root-dir <dir>', "the kubelet's root directory").conflicts('socket'),
    new Option('--host-root <dir>', "where the node's file system is mounted"),
    choiceFlag('--api <version>', `the API to ask; ${api} unless given`, API_CHOICES),
    durationFlag('timeout', 'the limit for one call', { preset: '10s' }),
    ...more,
    evidenceFlag(),
  ]);
}

export function evidenceFlag(): Option {
  return repeatableFlag('--with <file>', 'add evidence, such as a pod list or a log');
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

/** `needsKubelet`: the API server alone cannot answer the command. */
export function clusterFlags({ needsKubelet = false } = {}): Option[] {
  const local = ['socket', 'rootDir', 'hostRoot'];
  return inGroup('Through kubectl (see `podres manifest`):', [
    repeatableFlag('--node <name>', 'read this node').conflicts([...local, 'allNodes', 'nodeSelector']),
    new Option('--all-nodes', 'read every node').conflicts(local),
    new Option('--node-selector <labels>', 'read the nodes with these labels').conflicts(local),
    ...(needsKubelet ? [] : [new Option('--no-agent', 'read the API server alone; nothing runs on a node')]),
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
