// The stand-ins and files that the measured commands read, in one temporary directory.
import { mkdirSync, mkdtempSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadSync, type MethodDefinition, type ServiceDefinition } from '@grpc/proto-loader';
import type { Snapshot } from '../../src/model/schema/snapshot.ts';
import { toJson } from '../../src/render/data.ts';
import { type Answers, answersOf } from '../../src/replay/answers.ts';
import { runtimeAnswers, runtimeMethods, serveRuntime } from '../../src/replay/runtime.ts';
import { type StandIn, serveKubelet } from '../../src/replay/server.ts';
import { runningContainers } from './containers.ts';

export interface Size {
  name: string;
  socket: string;
  runtimeSocket: string;
  file: string;
}

export const directory = mkdtempSync(join(tmpdir(), 'podres-bench-'));
const standIns: StandIn[] = [];

type Method = Pick<MethodDefinition<object, object>, 'path' | 'responseSerialize'>;

/** Each reply is encoded once, in the run that warms up, so that the server's work is not what is measured. */
function encodedOnce(methods: Method[], answers: () => Answers): Answers {
  const replies = new Map<string, Buffer | undefined>();
  let answer: Answers | undefined;
  return (path: string, request: object): object => {
    const key = path + JSON.stringify(request);
    answer ??= answers();
    if (!replies.has(key))
      replies.set(key, methods.find((method) => method.path === path)?.responseSerialize(answer(path, request)));
    return replies.get(key) ?? {};
  };
}

const KUBELET_METHODS = Object.values(loadSync('proto/v1.proto')['v1.PodResourcesLister'] as ServiceDefinition);
const OLD_METHODS = Object.values(loadSync('proto/v1alpha1.proto')['v1alpha1.PodResourcesLister'] as ServiceDefinition);

export async function stageNode(name: string, node: Snapshot): Promise<Size> {
  const base = join(directory, name.replaceAll(/\W+/g, '-'));
  const size = { name, socket: `${base}.sock`, runtimeSocket: `${base}-runtime.sock`, file: `${base}.json` };
  const kubelet = encodedOnce([...KUBELET_METHODS, ...OLD_METHODS], () => answersOf(node));
  const runtime = encodedOnce(runtimeMethods(), () => runtimeAnswers(runningContainers(node)));
  standIns.push(await serveKubelet(size.socket, kubelet), await serveRuntime(size.runtimeSocket, runtime));
  // An old socket, or podres would wait for the kubelet to hold still.
  utimesSync(size.socket, 0, 0);
  writeFileSync(size.file, toJson(node));
  return size;
}

export function stageFleet(count: number, node: Snapshot): string {
  const path = join(directory, `fleet-${count}`);
  const text = toJson(node);
  mkdirSync(path);
  for (let index = 0; index < count; index++) writeFileSync(join(path, `node-${index}.json`), text);
  return path;
}

export function clearStage(): void {
  for (const { stop } of standIns) stop();
  rmSync(directory, { recursive: true });
}
