// The commands. Each is loaded only when it is named, which keeps `--help` and `list` quick.
import type { CommandSpec } from './command.ts';

interface Listed {
  /** One line, for the list of commands. Null hides the command. */
  summary: string | null;
  load(): Promise<{ command: CommandSpec }>;
}

export const COMMANDS: Record<string, Listed> = {
  list: { summary: 'show who holds which devices, CPUs, memory and claims', load: () => import('./commands/list.ts') },
  get: { summary: 'show one pod in full', load: () => import('./commands/get.ts') },
  devices: { summary: 'show every device, its state and who holds it', load: () => import('./commands/devices.ts') },
  snapshot: {
    summary: 'save all that the node can tell, for a later diff',
    load: () => import('./commands/snapshot.ts'),
  },
  diff: {
    summary: 'show what changed between two views, such as across a restart',
    load: () => import('./commands/diff.ts'),
  },
  check: { summary: 'say what is wrong in one view of a node', load: () => import('./commands/check.ts') },
  watch: { summary: 'report findings as they happen, through restarts', load: () => import('./commands/watch.ts') },
  wait: {
    summary: 'wait for a number of pods or devices, in a test or a script',
    load: () => import('./commands/wait.ts'),
  },
  demo: { summary: 'take a short tour on a sample node; needs no cluster', load: () => import('./commands/demo.ts') },
  replay: { summary: 'serve a saved node as a kubelet would', load: () => import('./commands/replay.ts') },
  manifest: {
    summary: 'print the DaemonSet that --node and --all-nodes go through',
    load: () => import('./commands/manifest.ts'),
  },
  completion: {
    summary: 'print the completion script for bash, zsh or fish',
    load: () => import('./commands/completion.ts'),
  },
  agent: { summary: null, load: () => import('./commands/agent.ts') },
};
