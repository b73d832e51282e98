// `podres manifest`: prints the agents' DaemonSet.

import { DEFAULTS, manifestOf, warningOf } from '../../collect/cluster/manifest.ts';
import { DEFAULT_ROOT_DIR } from '../../collect/node/locate.ts';
import { ACCESS_LEVELS } from '../../model/agent.ts';
import { type ExitStatus, FINE } from '../../model/trouble.ts';
import { toYaml } from '../../render/data.ts';
import { printable } from '../../render/terminal.ts';
import type { CommandSpec, Invocation } from '../command.ts';
import { choiceFlag, type FlagsOf, repeatableFlag, textFlag, withDefault } from '../flag-kinds.ts';
import { agentNamespaceFlag, runtimeFlag } from '../flags.ts';

const FLAGS = [
  withDefault(
    choiceFlag(
      '--access <level>',
      'what agents may read; full is everything, and amounts to root on the node',
      ACCESS_LEVELS,
    ),
    'minimal',
  ),
  runtimeFlag(`the CRI socket for full access, or none (default: ${DEFAULTS.runtimeEndpoint})`),
  withDefault(textFlag('--image <image>', 'any image with Node 20 or newer'), DEFAULTS.image),
  agentNamespaceFlag(),
  withDefault(textFlag('--root-dir <dir>', "the kubelet's root directory"), DEFAULT_ROOT_DIR),
  textFlag('--node-selector <labels>', 'place agents only on nodes with these labels'),
  repeatableFlag('--node <name>', 'add an agent on this node only, replacing those of an earlier --node').conflicts(
    'nodeSelector',
  ),
];

async function manifest({ flags, context }: Invocation<FlagsOf<typeof FLAGS>>): Promise<ExitStatus> {
  const { agentNamespace: namespace, nodeSelector = null, runtimeEndpoint = null } = flags;
  const options = { ...flags, namespace, nodeSelector, nodes: flags.node ?? [], runtimeEndpoint };
  const objects = manifestOf(options);
  const warning = warningOf(options);
  // Printed twice: nobody sees the comment in a pipe to kubectl, or stderr when a saved file is applied.
  if (warning.length > 0) context.notify(`Warning: ${warning.join(' ')}`);
  const comment = warning.map((line) => `# ${printable(line)}\n`).join('');
  context.stdout.write(comment + objects.map(toYaml).join('---\n'));
  return FINE;
}

export const command: CommandSpec<typeof FLAGS> = {
  description:
    'Print a namespace and a DaemonSet of idle Node.js pods, called agents. --node and --all-nodes run podres in them ' +
    'with kubectl exec, so there is no image to build.',
  examples: [
    'podres manifest | kubectl apply -f -',
    'podres manifest --access full --node gpu-7 | kubectl apply -f -',
    'podres manifest --root-dir /var/lib/k0s/kubelet --node-selector gpu=true',
    'podres manifest | kubectl delete -f -',
  ],
  flags: FLAGS,
  run: manifest,
};
