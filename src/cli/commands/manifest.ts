import { Option } from 'commander';
import { DEFAULT_IMAGE, manifestOf } from '../../cluster/manifest.ts';
import { DEFAULT_ROOT_DIR } from '../../node/locate.ts';
import { toYaml } from '../../render/data.ts';
import type { CommandSpec, Invocation } from '../command.ts';
import { FINE, type Status } from '../context.ts';
import { agentNamespaceFlag } from '../flags.ts';

interface Flags {
  image: string;
  agentNamespace: string;
  rootDir: string;
  nodeSelector?: string;
}

async function manifest({ flags, context }: Invocation<Flags>): Promise<Status> {
  const objects = manifestOf({ ...flags, namespace: flags.agentNamespace, nodeSelector: flags.nodeSelector ?? null });
  context.stdout.write(objects.map(toYaml).join('---\n'));
  return FINE;
}

export const command: CommandSpec<Flags> = {
  description:
    'Print a namespace and a DaemonSet of idle Node.js pods. --node and --all-nodes send podres itself to them ' +
    'over kubectl exec, so there is no image to build.',
  examples: [
    'podres manifest | kubectl apply -f -',
    'podres manifest --root-dir /var/lib/k0s/kubelet --node-selector gpu=true',
    'podres manifest | kubectl delete -f -',
  ],
  arguments: () => [],
  options: () => [
    new Option('--image <image>', 'any image with Node 20 or newer').default(DEFAULT_IMAGE),
    agentNamespaceFlag(),
    new Option('--root-dir <dir>', "the kubelet's root directory").default(DEFAULT_ROOT_DIR),
    new Option('--node-selector <labels>', 'place agents only on nodes with these labels'),
  ],
  run: manifest,
};
