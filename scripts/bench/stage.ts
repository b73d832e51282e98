// The stand-ins and files that the measured commands read, in one temporary directory.
import { mkdirSync, mkdtempSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadSync, type MethodDefinition, type ServiceDefinition } from '@grpc/proto-loader';
import type { Snapshot } from '../../src/model/schema/snapshot.ts';
import { toJson } from '../../src/render/data.ts';
import {
  type Answers,
  answersOf,
  runtimeAnswers,
  runtimeMethods,
  type StandIn,
  serveKubelet,
  serveRuntime,
} from '../../src/replay/stand-ins.ts';
import type { Step } from './bare-calls.ts';
import { runningContainers } from './nodes.ts';

export interface Size {
  name: string;
  socket: string;
  runtimeSocket: string;
}

const directory = mkdtempSync(join(tmpdir(), 'podres-bench-'));
const standIns: StandIn[] = [];

type Method = Pick<MethodDefinition<object, object>, 'path' | 'requestSerialize' | 'responseSerialize'>;

/** Where the stand-ins note the calls that they get, while `callsDuring` asks for them. */
let steps: Step[] | null = null;

function note(socket: string, path: string, request: Buffer): void {
  if (steps?.at(-1)?.path !== path) steps?.push({ socket, path, requests: [] });
  steps?.at(-1)?.requests.push(request.toString('base64'));
}

export async function callsDuring(work: () => Promise<unknown>): Promise<Step[]> {
  const noted: Step[] = [];
  steps = noted;
  await work();
  steps = null;
  return noted;
}

/** Each reply is encoded once, in the run that warms up, so that the server's work is not what is measured. */
function encodedOnce(socket: string, methods: Method[], answers: () => Answers): Answers {
  const replies = new Map<string, Buffer>();
  let answer: Answers | undefined;
  return (path: string, request: object): object => {
    const method = methods.find((each) => each.path === path) as Method;
    if (steps) note(socket, path, method.requestSerialize(request));
    const key = path + JSON.stringify(request);
    answer ??= answers();
    if (!replies.has(key)) replies.set(key, method.responseSerialize(answer(path, request)));
    return replies.get(key) ?? {};
  };
}

const KUBELET_METHODS = Object.values(loadSync('proto/v1.proto')['v1.PodResourcesLister'] as ServiceDefinition);
const OLD_METHODS = Object.values(loadSync('proto/v1alpha1.proto')['v1alpha1.PodResourcesLister'] as ServiceDefinition);

export function pathFor(name: string): string {
  return join(directory, name.replaceAll(/\W+/g, '-'));
}

export async function stageNode(name: string, node: Snapshot): Promise<Size> {
  const [socket, runtimeSocket] = [`${pathFor(name)}.sock`, `${pathFor(name)}-runtime.sock`];
  const kubelet = encodedOnce(socket, [...KUBELET_METHODS, ...OLD_METHODS], () => answersOf(node));
  const runtime = encodedOnce(runtimeSocket, runtimeMethods(), () => runtimeAnswers(runningContainers(node)));
  standIns.push(await serveKubelet(socket, kubelet), await serveRuntime(runtimeSocket, runtime));
  // An old socket, or podres would wait for the kubelet to hold still.
  utimesSync(socket, 0, 0);
  return { name, socket, runtimeSocket };
}

export function stageFile(name: string, node: Snapshot): string {
  const path = `${pathFor(name)}.json`;
  writeFileSync(path, toJson(node));
  return path;
}

export function stageFleet(name: string, nodes: Snapshot[]): string {
  const path = pathFor(name);
  mkdirSync(path);
  for (const node of nodes) writeFileSync(join(path, `${node.node}.json`), toJson(node));
  return path;
}

export function clearStage(): void {
  for (const { stop } of standIns) stop();
  rmSync(directory, { recursive: true });
}
