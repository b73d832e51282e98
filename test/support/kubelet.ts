// The stand-in kubelet, in a host root of its own.
import { mkdirSync, renameSync, utimesSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { Snapshot } from '../../src/model/schema/snapshot.ts';
import { type Answers, answersOf, type StandIn, serveKubelet } from '../../src/replay/stand-ins.ts';
import { scratch } from './podres.ts';

type State = Snapshot | Answers;

interface Options {
  files?: Parameters<typeof scratch>[0];
  hostRoot?: string;
  rootDir?: string;
  /** As a kubelet that has just started. Otherwise its socket is an hour old. */
  young?: boolean;
}

function asAnswers(state: State): Answers {
  return typeof state === 'function' ? state : answersOf(state);
}

export async function standIn(
  state: State,
  { files, hostRoot = scratch(files), rootDir = '/var/lib/kubelet', young }: Options = {},
) {
  const socket = join(hostRoot, rootDir, 'pod-resources/kubelet.sock');
  mkdirSync(dirname(socket), { recursive: true });
  let answers = asAnswers(state);
  let server: StandIn | undefined;
  const kubelet = {
    hostRoot,
    socket,
    flags: ['--host-root', hostRoot],
    calls: [] as string[],
    answer(next: State) {
      answers = asAnswers(next);
    },
    stop: () => server?.stop(),
    async restart(next?: State) {
      kubelet.stop();
      if (next) kubelet.answer(next);
      server = await serveKubelet(socket, (path, request) => {
        kubelet.calls.push(path);
        return answers(path, request);
      });
    },
  };
  await kubelet.restart();
  onTestFinished(kubelet.stop);
  const anHourAgo = new Date(Date.now() - 3_600_000);
  if (!young) utimesSync(socket, anHourAgo, anHourAgo);
  return kubelet;
}

/** Each look at the node gets the next state, and the last one stays. A look ends with the allocatable call. */
export function lookByLook(...states: Snapshot[]): Answers {
  let look = 0;
  return (path, request) => {
    const state = states[Math.min(look, states.length - 1)];
    if (path.endsWith('GetAllocatableResources')) look++;
    return answersOf(state)(path, request);
  };
}

/** A socket file that nothing listens on, as a dead kubelet leaves it. */
export async function staleSocket(path: string): Promise<string> {
  mkdirSync(dirname(path), { recursive: true });
  const server = createServer();
  await new Promise<void>((listening) => server.listen(`${path}.new`, listening));
  renameSync(`${path}.new`, path);
  server.close();
  return path;
}
