// Starts and stops the sealed namespaces in which everything under inside/ runs.
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { closeSync, cpSync, existsSync, mkdirSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { handOver, openUserNamespace } from './lab-user.ts';
import type { RuntimeName } from './names.ts';
import { ENV_DIR, type Layout } from './paths.ts';
import { until } from './until.ts';

const NAMESPACES = ['--net', '--mount', '--pid', '--uts', '--ipc', '--fork', '--kill-child'];
export const UNSHARE_OPTIONS = ['--user', '--map-root-user', ...NAMESPACES];

export interface Sandbox {
  /** The sandbox's PID 1, as the machine numbers it. */
  pid: number;
  /** Resolves when no process of the sandbox is left. */
  stop(): Promise<void>;
}

export function sourcePath(name: string): string {
  return fileURLToPath(new URL(name, import.meta.url));
}

/** Resolves once the control socket listens. */
export async function startSandbox(layout: Layout, version: string, runtime: RuntimeName): Promise<Sandbox> {
  await bundle(layout.code);
  mkdirSync(layout.logs, { recursive: true });

  const logFile = join(layout.logs, 'lab.log');
  const unshare = await isolate(layout, runtime, logFile, ['node', '/lab/src/main.cjs', version, runtime]);
  const closed = new Promise((resolve) => unshare.once('close', resolve));

  async function stop(): Promise<void> {
    unshare.stdin?.destroy();
    const lastResort = setTimeout(() => unshare.kill('SIGKILL'), 10_000);
    await closed;
    clearTimeout(lastResort);
  }

  try {
    await until('the control socket', () => {
      if (hasExited(unshare)) throw new Error(`the sandbox exited:\n${readFileSync(logFile, 'utf8')}`);
      return existsSync(layout.controlSocket);
    });
    const pid = Number(execFileSync('pgrep', ['-P', String(unshare.pid)], { encoding: 'utf8' }));
    return { pid, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function isolate(
  layout: Layout,
  runtime: RuntimeName,
  logFile: string,
  command: string[],
): Promise<ChildProcess> {
  const isReal = runtime === 'containerd';
  // The lab's own user may be able to reach neither this checkout nor this Node, so it gets copies.
  const node = isReal ? join(ENV_DIR, 'images/node') : process.execPath;
  const script = [
    'bash',
    join(layout.code, 'isolate.sh'),
    layout.state,
    ENV_DIR,
    layout.code,
    node,
    runtime,
    ...command,
  ];
  if (isReal) handOver(layout);

  const log = openSync(logFile, 'a');
  const userNamespace = isReal ? [await openUserNamespace()] : [];
  const [program, args] = isReal
    ? ['nsenter', ['--user=/proc/self/fd/3', 'unshare', ...NAMESPACES]]
    : ['unshare', UNSHARE_OPTIONS];
  // Nothing is ever written to stdin. It closes when this process ends, however it ends, and PID 1 then exits.
  const child = spawn(program, [...args, ...script], { cwd: '/', stdio: ['pipe', log, log, ...userNamespace] });
  for (const descriptor of [log, ...userNamespace]) closeSync(descriptor);
  return child;
}

function hasExited(child: ChildProcess): boolean {
  return child.exitCode !== null || child.signalCode !== null;
}

/** The sandbox sees neither the repository nor its node_modules. */
async function bundle(codeDir: string): Promise<void> {
  await build({
    entryPoints: [sourcePath('inside/main.ts')],
    outfile: join(codeDir, 'main.cjs'),
    bundle: true,
    platform: 'node',
    logLevel: 'error',
  });
  cpSync(sourcePath('inside/proto'), join(codeDir, 'proto'), { recursive: true });
  for (const name of ['isolate.sh', 'containerd']) cpSync(sourcePath(name), join(codeDir, name), { recursive: true });
}
