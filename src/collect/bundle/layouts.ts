// Where each kind of bundle keeps each kind of evidence. In a path, `*` stands for any part of one name.
import { CHECKPOINT_NAMES, CHECKPOINT_PATHS } from '../../model/checkpoint.ts';
import type { EvidenceName } from '../../model/evidence.ts';
import { REPLY_FILE } from '../../store/node-directory.ts';
import { KNOWN_ROOT_DIRS } from '../node/locate.ts';

/** A file's content decides what it is. The key says what to expect, and `any` is for what people put beside it. */
export type Places = { [Name in EvidenceName | 'any']?: string[] };

export interface Layout {
  /** A folder has the layout if it has one of these. It can have several layouts. */
  marks: string[];
  places: Places;
  /** Its paths are the node's own, so the hardware and the configuration are collected as on the node. */
  isRoot?: true;
}

const CHECKPOINTS = Object.values(CHECKPOINT_PATHS);
const LOOSE_CHECKPOINTS = [...CHECKPOINTS, CHECKPOINT_NAMES.devices];
const ROOT_DIRS = KNOWN_ROOT_DIRS.map((path) => path.slice(1));

/** The layouts of one node. */
export const NODE_LAYOUTS: Record<string, Layout> = {
  nodeFolder: {
    marks: [REPLY_FILE],
    places: {
      list: [REPLY_FILE],
      allocatable: ['allocatable.json'],
      pods: ['pods.json', 'pods.yaml'],
      log: ['*_logs_kubelet*', 'kubelet.log'],
    },
  },
  kubeletDirectory: {
    marks: [...LOOSE_CHECKPOINTS, 'device-plugins', 'pod-resources'],
    places: { checkpoints: LOOSE_CHECKPOINTS, config: ['config.yaml'], log: ['*.log'], any: ['*.json'] },
  },
  root: {
    marks: [...ROOT_DIRS, 'sos_commands'],
    places: {
      checkpoints: ROOT_DIRS.flatMap((root) => CHECKPOINTS.map((file) => `${root}/${file}`)),
      log: ['var/log/kubelet.log'],
    },
    isRoot: true,
  },
  sosreport: {
    marks: ['sos_commands'],
    places: {
      runtime: ['sos_commands/crio/containers/crictl_inspect_*'],
      log: ['sos_commands/*/journalctl_*--unit_kubelet', 'sos_commands/*/journalctl_*--unit_kubelet.service'],
      pods: [
        'sos_commands/kubernetes/cluster-info/*/*-o_json*_pods',
        'sos_commands/openshift/namespaces/*/pods/*.yaml',
      ],
      node: ['sos_commands/kubernetes/cluster-info/*-o_json_nodes'],
    },
  },
  eks: {
    marks: ['kubelet/kubelet_service.txt', 'var_log'],
    places: { log: ['kubelet/kubelet.log'], config: ['kubelet/config.json'] },
  },
  rancher: {
    marks: ['systeminfo/hostname'],
    places: {
      log: ['*/agent-logs/kubelet.log', 'journald/k3s', 'journald/k3s-agent', 'k8s/containerlogs/kubelet'],
      node: ['*/kubectl/nodes.json'],
    },
  },
};

/** In the kubelet's directory it has the passwords of image registries. */
export const NEVER_READ = 'config.json';

export const HOST_NAME_FILES = [
  'etc/hostname',
  'sos_commands/host/hostname',
  'proc/sys/kernel/hostname',
  'systeminfo/hostname',
];

/** Its nodes are the folders in `nodes`. The places are of what they all share. */
export const MUST_GATHER = {
  nodes: 'nodes',
  /** The API server's objects, whose names can look like the mark of any layout. */
  objects: ['cluster-scoped-resources', 'namespaces'],
  /** In `nodes`: the collector's notes on itself, and on the nodes that it could not run on. */
  notes: 'debug',
  skipped: 'skipped_nodes.txt',
  places: {
    pods: ['namespaces/*/core/pods.yaml', 'namespaces/*/pods/*/*.yaml'],
    node: ['cluster-scoped-resources/core/nodes/*.yaml'],
    events: ['namespaces/*/core/events.yaml'],
    any: [
      'namespaces/*/resource.k8s.io/resourceclaims.yaml',
      'namespaces/*/resource.k8s.io/resourceclaims/*.yaml',
      'cluster-scoped-resources/resource.k8s.io/resourceslices/*.yaml',
    ],
  } satisfies Places,
};

export interface ObjectLayout extends Pick<Layout, 'marks' | 'places'> {
  /** It may have the pods of some namespaces only, unless it has one of these. */
  completeWith: string[];
}

/** A namespace of a cluster-info dump can have a name that marks a node's layout. */
export const CLUSTER_DUMP_MARK = '*/replication-controllers.*';

/** The layouts that have only the API server's objects. */
export const OBJECT_LAYOUTS: Record<string, ObjectLayout> = {
  clusterInfoDump: {
    marks: [CLUSTER_DUMP_MARK, '*/pods.json', '*/pods.yaml'],
    places: {
      node: ['nodes.json', 'nodes.yaml'],
      pods: ['*/pods.json', '*/pods.yaml'],
      events: ['*/events.json', '*/events.yaml'],
    },
    completeWith: ['kube-public'],
  },
  troubleshoot: {
    marks: ['cluster-resources/nodes.json', 'cluster-resources/pods'],
    places: {
      node: ['cluster-resources/nodes.json'],
      pods: ['cluster-resources/pods/*.json'],
      events: ['cluster-resources/events/*.json'],
    },
    completeWith: ['cluster-resources/pods/kube-public.json'],
  },
  mustGather: {
    marks: ['cluster-scoped-resources/core/nodes', 'namespaces/*/core/pods.yaml'],
    places: MUST_GATHER.places,
    completeWith: [],
  },
  gpuOperator: {
    marks: ['gpu_operand_pods.yaml'],
    places: { pods: ['gpu_operand_pods.yaml'] },
    completeWith: [],
  },
};
