// Sources in this process, with a clock that the test moves. Agents are still real processes.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { agentsSource } from '../../../src/collect/cluster/source.ts';
import { LIVE, openBareSource } from '../../../src/collect/open.ts';
import { EVERYTHING } from '../../../src/collect/request.ts';
import { ROOT } from '../../support/podres.ts';

export function readOptionsOf({ options: { env } }, request = {}) {
  const time = { ms: 0 };
  const told: string[] = [];
  const shown = [];
  const stop = new AbortController();
  const environment = {
    env,
    clock: { now: Date.now, monotonic: () => time.ms, sleep: async () => {} },
    notify: (line: string) => told.push(line),
    showProgress: (progress) => shown.push(progress),
    ownSource: () => readFileSync(join(ROOT, 'dist/podres.cjs'), 'utf8'),
  };
  const flags = { api: null, timeoutMs: 20_000, readsRuntime: true, context: null, kubeconfig: null };
  const reading = {
    request: { ...flags, agentNamespace: 'podres', ...request },
    needs: EVERYTHING,
    environment,
    signal: stop.signal,
  };
  return { reading, time, told, shown, stop };
}

export async function agentsOf(cluster, ...names: string[]) {
  const controls = readOptionsOf(cluster);
  const { nodes } = await agentsSource({ names }, controls.reading);
  const readers = nodes.map(({ reader }) => reader);
  onTestFinished(async () => void (await Promise.all(readers.map((reader) => reader.close()))));
  return { ...controls, readers, read: async () => (await readers[0].read()).snapshot };
}

/** The kubelet under this host root, with `--kubeconfig`. */
export function onNode(cluster, hostRoot: string, request = {}) {
  const target = { socket: null, rootDir: null, hostRoot, runtimeEndpoint: null };
  const controls = readOptionsOf(cluster, { target, kubeconfig: 'config', ...request });
  const opened = openBareSource(LIVE, controls.reading).then(({ nodes }) => nodes[0].reader);
  const reader = {
    read: async (isUrgent?: boolean) => (await opened).read(isUrgent),
    close: async () => (await opened).close(),
  };
  return { ...controls, reader, read: async () => (await reader.read(true)).snapshot };
}

export function podObject(name: string, nodeName: string, phase = 'Running', uid = `uid-${name}`) {
  return { metadata: { name, namespace: 'ns', uid }, spec: { nodeName }, status: { phase } };
}
