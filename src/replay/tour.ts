// `podres demo`: runs the real commands against a stand-in kubelet and runtime in a temporary host root.
import { mkdirSync, mkdtempSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Clock } from '../model/clock.ts';
import { causeOf, Trouble } from '../model/trouble.ts';
import { type Style, wrap } from '../render/terminal.ts';
import { SAMPLE_OBJECTS, sampleFiles } from './sample-files.ts';
import { SAMPLE_CONTAINERS, SAMPLE_NODE, type SampleState } from './sample-node.ts';
import { answersOf, runtimeAnswers, type StandIn, serveKubelet, serveRuntime } from './stand-ins.ts';

const SOCKET = 'kubelet/pod-resources/kubelet.sock';
const RUNTIME_SOCKET = 'run/containerd/containerd.sock';
/** podres does not ask a kubelet that is younger. */
const RESTART_MS = 3000;
const DAY_MS = 24 * 3600 * 1000;

function writeFiles(root: string, state: SampleState): void {
  for (const [path, text] of Object.entries(sampleFiles(state, 'kubelet'))) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
}

function makeHostRoot(): string {
  try {
    const root = mkdtempSync(join(tmpdir(), 'podres-'));
    for (const path of [SOCKET, RUNTIME_SOCKET]) mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFiles(root, 'healthy');
    return root;
  } catch (error) {
    throw new Trouble(`the demo cannot make its directory in ${tmpdir()}: ${causeOf(error)}`, 'Set TMPDIR to another.');
  }
}

interface Stage {
  write(text: string): void;
  style: Style;
  clock: Clock;
  signal: AbortSignal;
  /** Runs a podres command, with all that it prints going to `write`. */
  run(args: string[], write: (text: string) => void): Promise<void>;
}

export async function tour({ write, style: { paint, width }, clock, signal, run }: Stage): Promise<void> {
  const root = makeHostRoot();
  const socket = join(root, SOCKET);
  // The commands are shown as they would be typed on a node, so the sample's paths are left out of what they print.
  const transcribe = (text: string): void =>
    write(
      text
        .replaceAll(/ \\\n +/g, ' ')
        .replaceAll(/ --root-dir \S+ --host-root \S+( --color \w+)?/g, '')
        .replaceAll(`${root}/`, ''),
    );
  const say = (text: string): void => write(`${paint.faint(wrap(text, width ?? 80, '# '))}\n`);
  const show = async (...args: string[]): Promise<void> => {
    if (signal.aborted) return;
    transcribe(`${paint.strong(`$ podres ${args.join(' ')}`)}\n`);
    await run([...args, '--root-dir', '/kubelet', '--host-root', root], transcribe);
    write('\n');
  };

  let kubelet: StandIn | undefined;
  let runtime: StandIn | undefined;
  let state: SampleState = 'healthy';
  const objects = ['--with', join(root, SAMPLE_OBJECTS)];
  const become = (next: SampleState): void => {
    state = next;
    writeFiles(root, next);
  };
  async function startKubelet(agoMs: number): Promise<void> {
    kubelet?.stop();
    kubelet = await serveKubelet(socket, (path, request) => answersOf(SAMPLE_NODE[state])(path, request));
    const startedAt = new Date(clock.now() - agoMs);
    utimesSync(socket, startedAt, startedAt);
  }
  try {
    runtime = await serveRuntime(join(root, RUNTIME_SOCKET), (path, request) =>
      runtimeAnswers(SAMPLE_CONTAINERS[state])(path, request),
    );
    await startKubelet(DAY_MS);
    say('A sample node with GPUs, SR-IOV and pinned CPUs. Its kubelet and container runtime are simulated.');
    await show('list');
    await show('devices', 'nvidia1');
    await show('snapshot', join(root, 'before'));

    say('The kubelet restarts and loses its device checkpoint.');
    become('restarted');
    await startKubelet(RESTART_MS);
    say('The kubelet sees no conflict, but the runtime knows which devices each container has. No snapshot is needed.');
    say(`${SAMPLE_OBJECTS} has the pods and the Node. On a real node, use --kubeconfig FILE instead.`);
    await show('check', ...objects);
    say('Someone follows those steps, and the StatefulSet recreates train-0.');
    become('repaired');
    await show('check', ...objects);
    say('With the snapshot from before, podres also shows what changed.');
    await show('diff', join(root, 'before'), ...objects);
    say('To watch a restart on a node, run');
    say("podres diff --run 'systemctl restart kubelet'");
  } finally {
    kubelet?.stop();
    runtime?.stop();
    rmSync(root, { recursive: true, force: true });
  }
}
