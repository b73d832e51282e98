import { Option } from 'commander';
import {
  ACCESS_LEVELS,
  type Access,
  DEFAULT_IMAGE,
  DEFAULT_RUNTIME_ENDPOINT,
  manifestOf,
} from '../../collect/cluster/manifest.ts';
import { DEFAULT_ROOT_DIR } from '../../collect/node/locate.ts';
import { toYaml } from '../../render/data.ts';
import type { CommandSpec, Invocation } from '../command.ts';
import { type ExitStatus, FINE } from '../context.ts';
import { choiceFlag } from '../flag-kinds.ts';
import { agentNamespaceFlag, runtimeFlag } from '../flags.ts';

interface Flags {
  image: string;
  agentNamespace: string;
  rootDir: string;
  nodeSelector?: string;
  access: Access;
  runtimeEndpoint?: string;
}

async function manifest({ flags, context }: Invocation<Flags>): Promise<ExitStatus> {
  const { agentNamespace: namespace, nodeSelector = null, runtimeEndpoint = null } = flags;
  const { comment, objects } = manifestOf({ ...flags, namespace, nodeSelector, runtimeEndpoint });
  context.stdout.write(comment + objects.map(toYaml).join('---\n'));
  return FINE;
}

export const command: CommandSpec<Flags> = {
  description:
    'Print a namespace and a DaemonSet of idle Node.js pods. --node and --all-nodes send podres itself to them ' +
    'over kubectl exec, so there is no image to build.',
  examples: [
    'podres manifest | kubectl apply -f -',
    'podres manifest --access full | kubectl apply -f -',
    'podres manifest --root-dir /var/lib/k0s/kubelet --node-selector gpu=true',
    'podres manifest | kubectl delete -f -',
  ],
  arguments: () => [],
  options: () => [
    choiceFlag('--access <level>', 'full shows all the evidence, and is root on the node', ACCESS_LEVELS).default(
      'minimal',
    ),
    runtimeFlag(`the CRI socket for full access, or none; ${DEFAULT_RUNTIME_ENDPOINT} unless given`),
    new Option('--image <image>', 'any image with Node 20 or newer').default(DEFAULT_IMAGE),
    agentNamespaceFlag(),
    new Option('--root-dir <dir>', "the kubelet's root directory").default(DEFAULT_ROOT_DIR),
    new Option('--node-selector <labels>', 'place agents only on nodes with these labels'),
  ],
  run: manifest,
};
