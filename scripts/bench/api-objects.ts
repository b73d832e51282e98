// A made-up, healthy cluster: as the files that kubectl saves, and behind a stand-in API server.
import { once } from 'node:events';
import { closeSync, openSync, writeSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dump } from 'js-yaml';
import { isTree, type Tree } from '../../src/formats/tree.ts';
import { oncePer } from '../../src/model/collections.ts';

export const PODS_PER_NODE = 30;
const GPU = 'nvidia.com/gpu';
const GPU_PODS_PER_NODE = 8;
const TIME = '2026-01-01T00:00:00Z';

function conditions(types: string[]): object[] {
  return types.map((type) => ({ lastProbeTime: null, lastTransitionTime: TIME, status: 'True', type }));
}

function nodeObject(index: number): Tree {
  const name = `node-${index}`;
  const amounts = { cpu: '64', memory: '528000000Ki', pods: '110', [GPU]: String(GPU_PODS_PER_NODE) };
  const images = Array.from({ length: 10 }, (_, at) => ({ names: [`registry.example/app-${at}:1.0`], sizeBytes: 1e8 }));
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: {
      creationTimestamp: TIME,
      labels: { 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux' },
      name,
    },
    spec: { podCIDR: '10.244.0.0/24' },
    status: {
      allocatable: amounts,
      capacity: amounts,
      conditions: [{ lastHeartbeatTime: TIME, lastTransitionTime: TIME, status: 'True', type: 'Ready' }],
      images,
      nodeInfo: { bootID: `boot-${index}`, kubeletVersion: 'v1.34.3', operatingSystem: 'linux' },
    },
  };
}

/** A Deployment's pod with one container, and the defaults that the API server fills in. */
function podObject(index: number): Tree {
  const limits = { cpu: '2', memory: '4Gi', ...(index % PODS_PER_NODE < GPU_PODS_PER_NODE && { [GPU]: '1' }) };
  const uid = `00000000-0000-4000-8000-${String(index).padStart(12, '0')}`;
  const image = 'registry.example/app:1.0';
  const volumeMounts = [{ mountPath: '/var/run/secrets/kubernetes.io/serviceaccount', name: 'token', readOnly: true }];
  const sources = [
    { serviceAccountToken: { expirationSeconds: 3607, path: 'token' } },
    { configMap: { items: [{ key: 'ca.crt', path: 'ca.crt' }], name: 'kube-root-ca.crt' } },
    {
      downwardAPI: { items: [{ fieldRef: { apiVersion: 'v1', fieldPath: 'metadata.namespace' }, path: 'namespace' }] },
    },
  ];
  const container = {
    env: ['MODEL', 'RANK', 'LOG_LEVEL'].map((name) => ({ name, value: '{"a": "b"}' })),
    image,
    imagePullPolicy: 'IfNotPresent',
    name: 'main',
    resources: { limits, requests: limits },
    terminationMessagePath: '/dev/termination-log',
    terminationMessagePolicy: 'File',
    volumeMounts,
  };
  const containerStatus = {
    containerID: `containerd://${String(index).padStart(64, '0')}`,
    image,
    imageID: `registry.example/app@sha256:${'0'.repeat(64)}`,
    lastState: {},
    name: 'main',
    ready: true,
    restartCount: 0,
    started: true,
    state: { running: { startedAt: TIME } },
    volumeMounts,
  };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      creationTimestamp: TIME,
      generateName: 'app-',
      labels: { app: 'app', 'pod-template-hash': '5d4f8b7c9' },
      name: `app-${index}`,
      namespace: `team-${index % 50}`,
      ownerReferences: [{ apiVersion: 'apps/v1', controller: true, kind: 'ReplicaSet', name: 'app', uid }],
      resourceVersion: String(index),
      uid,
    },
    spec: {
      containers: [container],
      dnsPolicy: 'ClusterFirst',
      enableServiceLinks: true,
      nodeName: `node-${Math.floor(index / PODS_PER_NODE)}`,
      preemptionPolicy: 'PreemptLowerPriority',
      priority: 0,
      restartPolicy: 'Always',
      schedulerName: 'default-scheduler',
      securityContext: {},
      serviceAccountName: 'default',
      terminationGracePeriodSeconds: 30,
      tolerations: ['not-ready', 'unreachable'].map((key) => ({
        effect: 'NoExecute',
        key: `node.kubernetes.io/${key}`,
        operator: 'Exists',
        tolerationSeconds: 300,
      })),
      volumes: [{ name: 'token', projected: { defaultMode: 420, sources } }],
    },
    status: {
      conditions: conditions(['PodReadyToStartContainers', 'Initialized', 'Ready', 'ContainersReady', 'PodScheduled']),
      containerStatuses: [containerStatus],
      hostIP: '192.0.2.1',
      phase: 'Running',
      podIP: '10.244.0.2',
      qosClass: 'Guaranteed',
      startTime: TIME,
    },
  };
}

const FORMATS = {
  json: {
    head: '{\n    "apiVersion": "v1",\n    "items": [',
    item: (object: Tree, index: number): string =>
      `${index === 0 ? '' : ','}\n${JSON.stringify(object, null, 4)}`.replaceAll('\n', '\n        '),
    tail: '\n    ],\n    "kind": "List",\n    "metadata": {\n        "resourceVersion": ""\n    }\n}\n',
  },
  yaml: {
    head: 'apiVersion: v1\nitems:\n',
    item: (object: Tree): string => dump([object], { noRefs: true }),
    tail: 'kind: List\nmetadata:\n  resourceVersion: ""\n',
  },
};

/** What `kubectl get nodes,pods -A -o FORMAT` prints. */
export function writeClusterFile(path: string, nodes: number, format: keyof typeof FORMATS): void {
  const { head, item, tail } = FORMATS[format];
  const file = openSync(path, 'w');
  writeSync(file, head);
  for (let index = 0; index < nodes * (1 + PODS_PER_NODE); index++)
    writeSync(file, item(index < nodes ? nodeObject(index) : podObject(index - nodes), index));
  writeSync(file, tail);
  closeSync(file);
}

function fieldsOf(value: unknown): Tree {
  if (Array.isArray(value))
    return Object.fromEntries(value.filter(isTree).map((item, at) => [`k:{"name":"item-${at}"}`, fieldsOf(item)]));
  if (!isTree(value)) return {};
  return { '.': {}, ...Object.fromEntries(Object.entries(value).map(([key, each]) => [`f:${key}`, fieldsOf(each)])) };
}

/** An item of a list has no kind. It has the managed fields that kubectl does not print, which make a pod about 7 KB. */
function asServed({ apiVersion, metadata, spec, status }: Tree): string {
  const managers = { 'kube-controller-manager': { metadata, spec }, webhook: { spec }, kubelet: { status } };
  const managedFields = Object.entries(managers).map(([manager, fields]) => ({
    manager,
    operation: 'Update',
    apiVersion,
    time: TIME,
    fieldsV1: fieldsOf(fields),
  }));
  return JSON.stringify({ metadata: { ...(metadata as Tree), managedFields }, spec, status });
}

const RESOURCES = ['Pod', 'Node', 'Event'].map((kind) => ({
  name: `${kind.toLowerCase()}s`,
  singularName: kind.toLowerCase(),
  namespaced: kind !== 'Node',
  kind,
  verbs: ['get', 'list'],
}));
/** What `kubectl get` asks first, unless it has --raw. */
const DISCOVERY: Record<string, object> = {
  '/api': { kind: 'APIVersions', versions: ['v1'] },
  '/apis': { kind: 'APIGroupList', apiVersion: 'v1', groups: [] },
  '/api/v1': { kind: 'APIResourceList', groupVersion: 'v1', resources: RESOURCES },
};

/** Each page is encoded once, in the run that warms up, so that the server's work is not what is measured. */
export async function serveCluster(nodes: number): Promise<{ url: string; stop(): void }> {
  const lists: Record<string, [kind: string, count: number, objectAt: (index: number) => Tree]> = {
    '/api/v1/nodes': ['Node', nodes, nodeObject],
    '/api/v1/pods': ['Pod', nodes * PODS_PER_NODE, podObject],
    '/api/v1/events': ['Event', 0, (): Tree => ({})],
  };
  const answerAt = oncePer((url: string): Buffer | undefined => {
    const { pathname, searchParams } = new URL(url, 'http://localhost');
    const list = lists[pathname];
    if (!list) return DISCOVERY[pathname] && Buffer.from(JSON.stringify(DISCOVERY[pathname]));
    const [kind, count, objectAt] = list;
    const start = Number(searchParams.get('continue'));
    const end = Math.min(count, start + Number(searchParams.get('limit') ?? count));
    const metadata = {
      resourceVersion: '1',
      ...(end < count && { continue: `${end}`, remainingItemCount: count - end }),
    };
    const items = Array.from({ length: end - start }, (_, at) => asServed(objectAt(start + at)));
    return Buffer.from(
      `{"kind":"${kind}List","apiVersion":"v1","metadata":${JSON.stringify(metadata)},"items":[${items}]}`,
    );
  });
  const server = createServer((request, response) => {
    const answer = answerAt(request.url ?? '/');
    response.writeHead(answer ? 200 : 404, { 'content-type': 'application/json' }).end(answer);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, stop: () => void server.close() };
}
