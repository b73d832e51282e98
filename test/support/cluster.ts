// Whole clusters as `kubectl get -o json` saves them, and podres run on them.
import { jsonIn, runIn } from './in-process.ts';
import { scratch } from './podres.ts';

export const NVIDIA_GPU = 'nvidia.com/gpu';
export const secondsAgo = (seconds: number) => new Date(Date.parse('2026-03-10T12:00Z') - seconds * 1000).toISOString();

interface NodeOptions {
  type?: string;
  labels?: object;
  allocatable?: object;
  spec?: object;
  ready?: string;
  /** These two are in seconds. */
  age?: number;
  heartbeatAge?: number;
}

export function clusterNode(name: string, capacity: object, options: NodeOptions = {}) {
  const { type = 'big', labels, allocatable, spec, ready = 'True', age = 86_400, heartbeatAge = 0 } = options;
  const times = { lastHeartbeatTime: secondsAgo(heartbeatAge), lastTransitionTime: secondsAgo(age) };
  return {
    kind: 'Node',
    metadata: {
      name,
      creationTimestamp: secondsAgo(age),
      labels: { 'node.kubernetes.io/instance-type': type, ...labels },
    },
    spec,
    status: { capacity, allocatable, conditions: [{ type: 'Ready', status: ready, ...times }], nodeInfo: {} },
  };
}

export function clusterPod(name: string, nodeName: string, limits = {}, spec = {}, containerStatus = {}) {
  const containerStatuses = [{ name: 'main', state: { running: {} }, ...containerStatus }];
  return {
    kind: 'Pod',
    metadata: { name, namespace: 'ns', uid: `uid-${name}` },
    spec: { nodeName, containers: [{ name: 'main', resources: { limits } }], ...spec },
    status: { phase: 'Running', containerStatuses },
  };
}

/** The lists are saved as `0.json`, `1.json` and so on. */
function saved(lists: object[][]): string {
  return scratch(
    Object.fromEntries(lists.map((items, at) => [`${at}.json`, { apiVersion: 'v1', kind: 'List', items }])),
  );
}

export const jsonOn = (command: string, ...lists: object[][]) => jsonIn(saved(lists), command);
export const runOn = (command: string, ...lists: object[][]) => runIn(saved(lists), command);

/** `node code resource`, for each warning and fault. */
export function alarmsIn({ findings }): string[] {
  return findings.flatMap(({ severity, node, code, resource }) =>
    severity === 'note' ? [] : `${node} ${code} ${resource}`,
  );
}
