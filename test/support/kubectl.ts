// A stand-in kubectl. `exec` really runs the bundle that it is sent, against a stand-in kubelet.
import { chmodSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { scratch } from './podres.ts';

export interface FakeNode {
  /** The socket of its kubelet. Without one, the node has no agent. */
  socket?: string;
  exec?: 'fails' | 'fails once' | 'hangs' | 'is forbidden';
  pods?: object[];
}

const SCRIPT = `#!/bin/sh
cd "$(dirname "$0")"
echo "$*" >> calls
while [ "\${1#--}" != "$1" ]; do shift 2; done
case "$1 $2" in
  "get nodes") cat nodes ;;
  "get daemonset") ;;
  "get pods") if [ "$3" = -n ]; then cat agents; else cat "pods/\${4##*=}" || { echo 'Error from server (Forbidden)' >&2; exit 1; }; fi ;;
  "exec -i")
    case $(cat "exec/$5") in
      fails) echo 'error: Internal error occurred' >&2; exit 1 ;;
      "fails once") : > "exec/$5"; echo 'error: Internal error occurred' >&2; exit 1 ;;
      hangs) exec sleep 600 ;;
      "is forbidden") echo 'Error from server (Forbidden): cannot create resource "pods/exec"' >&2; exit 1 ;;
    esac
    shift 9; exec "${process.execPath}" "$@" ;;
esac
`;

export function fakeCluster(nodes: Record<string, FakeNode>) {
  const entries = Object.entries(nodes);
  const agents = entries.flatMap(([name, { socket }]) => {
    const containers = [{ volumeMounts: [{ name: 'pod-resources', mountPath: dirname(socket ?? '') }] }];
    return socket ? { metadata: { name }, spec: { nodeName: name, containers }, status: { phase: 'Running' } } : [];
  });
  const directory = scratch({
    kubectl: SCRIPT,
    nodes: entries.map(([name]) => `node/${name}\n`).join(''),
    agents: { items: agents },
    ...Object.fromEntries(entries.flatMap(([name, { socket, exec = '' }]) => (socket ? [[`exec/${name}`, exec]] : []))),
    ...Object.fromEntries(entries.flatMap(([name, { pods }]) => (pods ? [[`pods/${name}`, { items: pods }]] : []))),
  });
  chmodSync(`${directory}/kubectl`, 0o755);
  return {
    options: { cwd: scratch(), env: { PATH: `${directory}:${process.env.PATH}` } },
    calls: () => readFileSync(`${directory}/calls`, 'utf8').trim().split('\n'),
  };
}
