// No kubectl outlives podres, and neither does what it has started: a credential plugin, or a wrapper's real kubectl.
import { type ChildProcess, spawnSync } from 'node:child_process';
import { groupBy } from '../../model/collections.ts';
import { orElse } from '../node/host.ts';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Each child, with what gives up the wait for its answer. */
const running = new Map<ChildProcess, () => void>();

/** A process group would be simpler, but would cut kubectl off from the terminal that sudo, ssh or a plugin asks on. */
function withDescendants(pids: number[]): number[] {
  const table = String(spawnSync('ps', ['-A', '-o', 'pid=', '-o', 'ppid=']).stdout);
  const childrenOf = groupBy(table.matchAll(/(\d+) +(\d+)/g), ([, , parent]) => Number(parent));
  const all = new Set(pids);
  for (const pid of all) for (const [, child] of childrenOf.get(pid) ?? []) all.add(Number(child));
  return [...all];
}

export function killTrees(children: ChildProcess[]): void {
  const pids = children.flatMap((child) => (running.has(child) && !child.killed ? (child.pid ?? []) : []));
  if (pids.length === 0) return;
  for (const pid of withDescendants(pids)) orElse(false, () => process.kill(pid, 'SIGKILL'));
}

function killAll(): void {
  killTrees([...running.keys()]);
}

function stopListening(): void {
  process.off('exit', killAll);
  for (const signal of SIGNALS) process.off(signal, onSignal);
}

function onSignal(signal: NodeJS.Signals): void {
  if (process.listenerCount(signal) > 1) {
    // The command catches the signal and ends in its own way, which may take a last look.
    for (const interrupt of running.values()) interrupt();
    return;
  }
  killAll();
  stopListening();
  process.kill(process.pid, signal);
}

export function adopt(child: ChildProcess, interrupt: () => void): void {
  if (child.pid === undefined) return;
  if (running.size === 0) {
    process.on('exit', killAll);
    // First in line, so that a listener for one signal only is still there to be counted.
    for (const signal of SIGNALS) process.prependListener(signal, onSignal);
  }
  running.set(child, interrupt);
  child.on('exit', () => {
    running.delete(child);
    if (running.size === 0) stopListening();
  });
}
