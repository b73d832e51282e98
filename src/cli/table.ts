// The commands. Each is loaded only when it is named, which keeps `--help` and `list` quick.
import type { CommandSpec } from './command.ts';
import type { Flag } from './flag-kinds.ts';

interface Listed {
  /** One line, for the list of commands. Null hides the command. */
  summary: string | null;
  /** Its heading in that list. */
  group: string;
  load(): Promise<{ command: CommandSpec<Flag[]> }>;
}

const EVERYDAY = 'Everyday commands:';
const OVER_TIME = 'Across a restart, or over time:';
export const OTHERS = 'Setting up and testing:';

export const COMMANDS: Record<string, Listed> = {
  check: {
    summary: 'say what is wrong on a node, and how to mend it',
    group: EVERYDAY,
    load: () => import('./commands/check.ts'),
  },
  list: {
    summary: 'show who holds which devices, CPUs, memory and claims',
    group: EVERYDAY,
    load: () => import('./commands/list.ts'),
  },
  devices: {
    summary: 'show every device, its state and who holds it',
    group: EVERYDAY,
    load: () => import('./commands/devices.ts'),
  },
  get: { summary: 'show one pod in full', group: EVERYDAY, load: () => import('./commands/get.ts') },
  snapshot: {
    summary: 'save all that the node can tell, for a later diff',
    group: OVER_TIME,
    load: () => import('./commands/snapshot.ts'),
  },
  diff: {
    summary: 'show what changed on a node, such as across a restart',
    group: OVER_TIME,
    load: () => import('./commands/diff.ts'),
  },
  watch: {
    summary: 'tell of changes and incidents as they happen',
    group: OVER_TIME,
    load: () => import('./commands/watch.ts'),
  },
  wait: {
    summary: 'wait for a number of pods or devices, in a test or a script',
    group: OVER_TIME,
    load: () => import('./commands/wait.ts'),
  },
  demo: {
    summary: 'take a short tour on a sample node; needs no cluster',
    group: OTHERS,
    load: () => import('./commands/demo.ts'),
  },
  manifest: {
    summary: 'print the DaemonSet that --node and --all-nodes go through',
    group: OTHERS,
    load: () => import('./commands/manifest.ts'),
  },
  completion: {
    summary: 'print the completion script for bash, zsh or fish',
    group: OTHERS,
    load: () => import('./commands/completion.ts'),
  },
  replay: {
    summary: 'serve a saved node as a kubelet would',
    group: OTHERS,
    load: () => import('./commands/replay.ts'),
  },
  agent: { summary: null, group: OTHERS, load: () => import('./commands/agent.ts') },
};
