// A stand-in kubectl. `exec` really runs the bundle that it is sent, against a stand-in kubelet.
import { chmodSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { scratch } from './podres.ts';

export interface FakeNode {
  /** The socket of its kubelet. Without one, the node has no agent. */
  socket?: string;
  /** Gives its agent full access, with the node's files there. */
  hostRoot?: string;
  /** Any other text is what kubectl fails with. */
  exec?: 'fails' | 'fails once' | 'hangs' | 'is forbidden' | (string & {});
  /** Without them, the pod list is forbidden. */
  pods?: object[];
  slices?: object[];
  /** The Node's `status.nodeInfo`. */
  info?: { bootID?: string; operatingSystem?: string };
  labels?: object;
  capacity?: object;
}

interface FakeOptions {
  /** Without them, the cluster has no resource.k8s.io. */
  claims?: object[];
  /** Without them, the cluster has no such kind. */
  taints?: object[];
  /** Slices that name no node. */
  unplaced?: object[];
  /** Without them, the Events are forbidden. */
  events?: object[];
  /** Pods that are on no node. */
  unscheduled?: object[];
  /** Agent pods beside those of the nodes. */
  agents?: object[];
  /**
   * Shell lines to run first at each call, in the stand-in's directory. For `get --raw`, `$url` is the path and `$2` is
   * pods, nodes, node, events, agents, daemonset, resource.k8s.io, resourceslices, resourceclaims or devicetaintrules.
   */
  first?: string;
}

const scriptWith = (first: string) => `#!/bin/sh
cd "$(dirname "$0")"
call=$*
while [ "\${1#--}" != "$1" ]; do shift 2; done
case $1 in config|version) cat "$1"; exit ;; esac
echo "$call" >> calls
fail() { echo "$1" >&2; exit 1; }
give() { cat "$1" 2>/dev/null || fail "$2"; }
not_found='Error from server (NotFound): the server could not find the requested resource'
if [ "$2" = --raw ]; then
  url=$3 path=\${3%%\\?*} on=-all
  case $url in *nodeName%3D*) on=\${url##*nodeName%3D} on=\${on%%&*} ;; esac
  case $path in
    */nodes/*) set -- get node "\${path##*/}" ;;
    */daemonsets/*) set -- get daemonset ;;
    */namespaces/*) set -- get agents ;;
    *) set -- get "\${path##*/}" "$on" ;;
  esac
fi
${first}
case "$1 $2" in
  "get nodes") case "$*" in *"-o name"*) cat nodes ;; *) cat nodes.json ;; esac ;;
  "get node") give "node/$3" "Error from server (NotFound): nodes \\"$3\\" not found" ;;
  "get daemonset") fail "$not_found" ;;
  "get agents") cat agents ;;
  "get events") give events 'Error from server (Forbidden)' ;;
  "get pods") give "pods/$3" 'Error from server (Forbidden)' ;;
  "get resource.k8s.io") [ -e claims ] || fail "$not_found"; echo '{"versions": [{"version": "v1"}]}' ;;
  "get resourceclaims") cat claims ;;
  "get resourceslices") cat "slices/\${3:--unplaced}" ;;
  "get v1") [ -e taints ] && kind=DeviceTaintRule; echo '{"resources": [{"kind": "'$kind'"}]}' ;;
  "get devicetaintrules") give taints "$not_found" ;;
  "exec -i")
    how=$(give "exec/$5" "Error from server (NotFound): pods \\"$5\\" not found") || exit 1
    case $how in
      "") echo $$ >> pids; shift 9; exec "${process.execPath}" "$@" ;;
      fails) fail 'error: Internal error occurred' ;;
      "fails once") : > "exec/$5"; fail 'error: Internal error occurred' ;;
      hangs) sleep 600 & echo $! >> pids; wait ;;
      "is forbidden") fail 'Error from server (Forbidden): cannot create resource "pods/exec"' ;;
      *) fail "$how" ;;
    esac ;;
esac
`;

export function agentPod(node: string, { socket = '', hostRoot }: FakeNode, name = node) {
  const containers = [{ volumeMounts: [{ name: 'pod-resources', mountPath: dirname(socket) }] }];
  const metadata = { name, annotations: { 'podres/host-root': hostRoot } };
  return { metadata, spec: { nodeName: node, containers }, status: { phase: 'Running' } };
}

export function fakeCluster(
  nodes: Record<string, FakeNode>,
  { claims, taints, unplaced = [], events, unscheduled = [], agents = [], first = '' }: FakeOptions = {},
) {
  const entries = Object.entries(nodes);
  const nodeObject = (name: string) => ({
    kind: 'Node',
    metadata: { name, labels: nodes[name].labels },
    status: { capacity: nodes[name].capacity, nodeInfo: { operatingSystem: 'linux', ...nodes[name].info } },
  });
  const filesOf = ([name, { socket, exec = '', pods, slices = [] }]: [string, FakeNode]) => [
    ...(socket ? [[`exec/${name}`, exec]] : []),
    ...(pods ? [[`pods/${name}`, { items: pods }]] : []),
    [`node/${name}`, nodeObject(name)],
    [`slices/${name}`, { kind: 'List', items: slices }],
  ];
  const directory = scratch({
    kubectl: scriptWith(first),
    nodes: entries.map(([name]) => `node/${name}\n`).join(''),
    config: 'https://cluster.invalid:6443',
    'nodes.json': { kind: 'List', items: Object.keys(nodes).map(nodeObject) },
    agents: { items: [...entries.flatMap(([name, node]) => (node.socket ? agentPod(name, node) : [])), ...agents] },
    ...(entries.some(([, { pods }]) => pods) && {
      'pods/-all': { kind: 'List', items: [...entries.flatMap(([, { pods = [] }]) => pods), ...unscheduled] },
    }),
    'slices/-all': { kind: 'List', items: entries.flatMap(([, { slices = [] }]) => slices) },
    'slices/-unplaced': { kind: 'List', items: unplaced },
    ...(taints && { taints: { kind: 'List', items: taints } }),
    ...(events && { events: { kind: 'List', items: events } }),
    ...(claims && { claims: { kind: 'List', items: claims } }),
    ...Object.fromEntries(entries.flatMap(filesOf)),
  });
  chmodSync(`${directory}/kubectl`, 0o755);
  const linesOf = (name: string) =>
    existsSync(join(directory, name)) ? readFileSync(join(directory, name), 'utf8').trim().split('\n') : [];
  return {
    directory,
    options: { cwd: scratch(), env: { PATH: `${directory}:${process.env.PATH}` } },
    calls: (pattern = /./) => linesOf('calls').filter((call) => pattern.test(call)),
    /** Of each agent that was started, and each child of an exec that hangs. */
    pids: () => linesOf('pids').map(Number),
    setPods: (node: string, items: object[]) => writeFileSync(join(directory, 'pods', node), JSON.stringify({ items })),
  };
}

/** A process that nobody has reaped yet has ended all the same. */
export function isAlive(pid: number): boolean {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
