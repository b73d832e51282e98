// What an administrator types on a node, done to the lab's node. Any other command is an error.
import { renameSync } from 'node:fs';
import { startKubelet, stopKubelet } from './kubelet.ts';
import { runningContainers, runtime } from './runtime.ts';

const STOPPED = 137;

export async function runOnNode(...words: string[]): Promise<void> {
  const [program, first = '', second = '', ...more] = words;
  if (more.length === 0) {
    if (program === 'systemctl' && second === 'kubelet' && ['stop', 'start', 'restart'].includes(first)) {
      if (first !== 'start') await stopKubelet();
      if (first !== 'stop') await startKubelet();
      return;
    }
    if (program === 'crictl' && first === 'stop' && second !== '') return stopContainer(second);
    // These are the sandbox's own paths.
    if (program === 'mv') return renameSync(first, second);
  }
  throw new Error(`the lab's node has no command: ${words.join(' ')}`);
}

async function stopContainer(prefix: string): Promise<void> {
  const container = (await runningContainers()).find(({ id }) => id.startsWith(prefix));
  if (!container) throw new Error(`no container ${prefix} runs`);
  await runtime.exit(container.id, STOPPED);
}
