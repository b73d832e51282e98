// The flags that several commands share.
import { InvalidArgumentError } from 'commander';
import { REQUIREMENTS, type Requirement } from '../analysis/report/requirements.ts';
import { API_CHOICES, type ApiChoice } from '../collect/node/listing.ts';
import { EVERYTHING } from '../collect/request.ts';
import type { Needs } from '../collect/source.ts';
import { DEFAULT_AGENT_NAMESPACE } from '../model/agent.ts';
import { CODES, type Code, SEVERITIES, type Severity } from '../model/catalogue.ts';
import {
  choiceFlag,
  durationFlag,
  type Flag,
  type FlagsOf,
  parsedFlag,
  repeatableChoice,
  repeatableFlag,
  switchFlag,
  textFlag,
  withDefault,
} from './flag-kinds.ts';

export type Format = 'table' | 'wide' | 'json' | 'jsonl' | 'yaml' | 'name' | 'raw' | 'prometheus';

type LiveFlag = KubeletFlag | ReturnType<typeof waitFlag | typeof runtimeFlag>;
type OutputFlag = Flag<'output', Format> | Flag<'headers', boolean | undefined> | ReturnType<typeof colourFlag>;
type FindingFlag = Flag<'ignore', Code[] | undefined> | Flag<'failOn', Severity | 'never'>;

/** Optional, because not every command has all of them. */
export type SourceFlags = Partial<FlagsOf<[LiveFlag, ...typeof CLUSTER_FLAGS]>>;

export type OutputFlags = FlagsOf<OutputFlag[]>;
export type FilterFlags = FlagsOf<typeof FILTER_FLAGS>;
export type RequireFlags = FlagsOf<[ReturnType<typeof requireFlag>]>;
export type ReportFlags = SourceFlags & OutputFlags & FilterFlags & RequireFlags & FlagsOf<FindingFlag[]>;

export function requireFlag(
  choices: readonly Requirement[] = REQUIREMENTS,
): Flag<'require', Requirement[] | undefined> {
  return repeatableChoice(
    '--require <what>',
    'exit with 2 unless this was read (such as pods) or is true (such as complete)',
    choices,
  );
}

function inGroup<F extends Flag>(heading: string, flags: F[]): F[] {
  return flags.map((flag) => flag.helpGroup(heading));
}

export function waitFlag(help = 'how long to wait for a restarting kubelet; 0 never waits'): Flag<'wait', number> {
  return withDefault(durationFlag('wait', help, { allowsZero: true }), 30_000, '30s');
}

export function runtimeFlag(
  help = 'the CRI socket, or none to skip the runtime (env: CONTAINER_RUNTIME_ENDPOINT)',
): Flag<'runtimeEndpoint', string | undefined> {
  return textFlag('--runtime-endpoint <path>', help);
}

export function evidenceFlag(): Flag<'with', string[] | undefined> {
  return repeatableFlag('--with <file>', 'also read this file, such as kubectl get pods -o json or a kubelet log');
}

const PLACE_FLAGS = [
  textFlag('--socket <path>', 'the pod-resources socket (env: PODRES_SOCKET)'),
  textFlag('--root-dir <dir>', "the kubelet's root directory").conflicts('socket'),
  textFlag('--host-root <dir>', "where the node's file system is mounted"),
];

export const DEFAULT_TIMEOUT_MS = 10_000;

const TIMEOUT_FLAG = withDefault(durationFlag('timeout', 'the time limit for one call'), DEFAULT_TIMEOUT_MS, '10s');

type KubeletFlag =
  | (typeof PLACE_FLAGS)[number]
  | Flag<'api', ApiChoice | undefined>
  | typeof TIMEOUT_FLAG
  | ReturnType<typeof evidenceFlag>;

/** `more` are the flags that only some commands have. */
export function kubeletFlags<More extends Flag = never>(
  { api }: Needs,
  more: More[] = [],
): (KubeletFlag | NoInfer<More>)[] {
  const apiFlag = choiceFlag('--api <version>', `the pod-resources API version, by default ${api}`, API_CHOICES);
  return inGroup('Kubelet:', [...PLACE_FLAGS, apiFlag, TIMEOUT_FLAG, ...more, evidenceFlag()]);
}

function namespaceName(text: string): string {
  if (/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError('A namespace has lower-case letters, digits and dashes.');
}

export function agentNamespaceFlag(): Flag<'agentNamespace', string> {
  const flag = parsedFlag('--agent-namespace <name>', "the agents' namespace", namespaceName);
  return withDefault(flag, DEFAULT_AGENT_NAMESPACE);
}

function positiveCount(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number, at least 1.');
}

const LOCAL = PLACE_FLAGS.map((flag) => flag.attributeName());

export const CLUSTER_FLAGS = inGroup('Through kubectl (see `podres manifest`):', [
  repeatableFlag('--node <name>', 'read this node').conflicts([...LOCAL, 'allNodes', 'nodeSelector']),
  switchFlag('--all-nodes', 'read every node').conflicts(LOCAL),
  textFlag('--node-selector <labels>', 'read the nodes with these labels').conflicts(LOCAL),
  switchFlag('--no-agent', 'read only the API server, and run nothing on a node'),
  textFlag('--context <name>', "kubectl's context"),
  textFlag('--kubeconfig <file>', "kubectl's configuration"),
  agentNamespaceFlag(),
  withDefault(parsedFlag('--concurrency <count>', 'how many nodes to read at once', positiveCount), 16),
]);

/** For the commands that the API server alone cannot answer. */
export const AGENT_FLAGS = CLUSTER_FLAGS.filter(({ long }) => long !== '--no-agent');

export const FILTER_FLAGS = inGroup('Filters (they limit the output; the whole node is still checked):', [
  textFlag('-n, --namespace <name>', 'only this namespace'),
  textFlag('--pod <glob>', 'only these pods'),
  textFlag('--container <glob>', 'only these containers'),
  textFlag('--resource <glob>', 'only these resources, such as *gpu or cpu'),
  switchFlag('--holding', 'hide containers that hold nothing'),
  switchFlag('-A, --all-namespaces', 'no effect: all namespaces are the default'),
]);

export function colourFlag(): Flag<'color', 'auto' | 'always' | 'never'> {
  return withDefault(choiceFlag('--color <when>', 'when to use colour', ['auto', 'always', 'never']), 'auto');
}

export const DATA_FORMATS: Format[] = ['table', 'wide', 'json', 'jsonl', 'yaml', 'name'];

export function outputFlags(formats: Format[] = DATA_FORMATS): OutputFlag[] {
  return inGroup('Output:', [
    withDefault(choiceFlag('-o, --output <format>', 'the format', formats), 'table'),
    switchFlag('--no-headers', 'leave out table headers'),
    colourFlag(),
  ]);
}

/** The flags of the commands that report findings. `failOn` is the default of `--fail-on`. */
export function reportFlags(
  failOn: Severity,
  formats?: Format[],
): (FindingFlag | OutputFlag | (typeof FILTER_FLAGS)[number] | LiveFlag)[] {
  const severities = [...SEVERITIES, 'never'] as const;
  const failOnFlag = choiceFlag('--fail-on <severity>', 'the lowest severity that gives exit status 1', severities);
  return [
    repeatableChoice('--ignore <code>', 'hide findings with this code, and do not fail on them', CODES),
    ...outputFlags(formats),
    withDefault(failOnFlag, failOn).helpGroup('Output:'),
    ...FILTER_FLAGS,
    ...kubeletFlags(EVERYTHING, [waitFlag(), runtimeFlag()]),
  ];
}
