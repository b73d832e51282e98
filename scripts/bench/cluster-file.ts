// What `kubectl get nodes,pods -A -o json` prints for a made-up, healthy cluster.
import { closeSync, openSync, writeSync } from 'node:fs';

const PODS_PER_NODE = 30;
const GPU = 'nvidia.com/gpu';
const GPU_PODS_PER_NODE = 8;
const TIME = '2026-01-01T00:00:00Z';

function conditions(types: string[]): object[] {
  return types.map((type) => ({ lastProbeTime: null, lastTransitionTime: TIME, status: 'True', type }));
}

function nodeObject(index: number): object {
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
function podObject(index: number): object {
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

export function writeClusterFile(path: string, nodes: number): void {
  const file = openSync(path, 'w');
  writeSync(file, '{\n    "apiVersion": "v1",\n    "items": [');
  for (let index = 0; index < nodes * (1 + PODS_PER_NODE); index++) {
    const object = index < nodes ? nodeObject(index) : podObject(index - nodes);
    const text = `\n${JSON.stringify(object, null, 4)}`.replaceAll('\n', '\n        ');
    writeSync(file, index === 0 ? text : `,${text}`);
  }
  writeSync(file, '\n    ],\n    "kind": "List",\n    "metadata": {\n        "resourceVersion": ""\n    }\n}\n');
  closeSync(file);
}
