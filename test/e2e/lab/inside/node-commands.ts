// A root shell on the lab's node. It is sealed like everything else here, so a command can run just as it was printed.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import { KILLED } from './containers.ts';
import { startKubelet, stopKubelet } from './kubelet.ts';
import { reboot } from './node.ts';
import { runningContainers, runtime } from './runtime.ts';
import { KUBECONFIG, RUNTIME_SOCKET, SHELL_DIR, STATE_DIR } from './settings.ts';

export interface ShellResult {
  status: number | null;
  stdout: string;
  stderr: string;
}

/** A command that podres printed outside can name the lab's files by their paths there. The link is in the private root. */
export function mirrorStateDir(outsidePath: string): void {
  mkdirSync(dirname(outsidePath), { recursive: true });
  symlinkSync(STATE_DIR, outsidePath);
}

/** /lab/src/bin has the programs of ../../admin-shell.ts. */
export async function runShell(command: string): Promise<ShellResult> {
  const env = { ...process.env, KUBECONFIG, PATH: `/lab/src/bin:/lab/env/kubectl/bin:${process.env.PATH}` };
  const shell = spawn('bash', ['-c', command], { cwd: SHELL_DIR, env });
  shell.stdin.end();
  const [stdout, stderr] = await Promise.all([text(shell.stdout), text(shell.stderr), once(shell, 'close')]);
  return { status: shell.exitCode, stdout, stderr };
}

/** What systemctl, reboot and crictl would do, since the node has none of them. Any other command is an error. */
export async function runOnNode(...words: string[]): Promise<void> {
  const line = words.join(' ');
  const [, verb] = /^systemctl (stop|start|restart) kubelet(?:\.service)?$/.exec(line) ?? [];
  if (verb) {
    if (verb !== 'start') await stopKubelet();
    if (verb !== 'stop') await startKubelet();
    return;
  }
  if (/^(systemctl )?reboot$/.test(line)) return reboot();

  const [, socket = RUNTIME_SOCKET, ids] =
    /^crictl (?:(?:-r|--runtime-endpoint)[ =](\S+) )?stop (.+)$/.exec(line) ?? [];
  if (!ids || !socket.endsWith(RUNTIME_SOCKET)) throw new Error(`the lab's node has no command: ${line}`);
  for (const prefix of ids.split(' ')) await stopContainer(prefix);
}

async function stopContainer(prefix: string): Promise<void> {
  const container = (await runningContainers()).find(({ id }) => id.startsWith(prefix));
  if (!container) throw new Error(`no container ${prefix} runs`);
  await runtime.exit(container.id, KILLED);
}
