// What a whole process costs.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { FINDINGS, FINE } from '../../src/model/trouble.ts';

export interface Program {
  name: string;
  command: string[];
  /** Sets up what the command reads. */
  stage?(): Promise<Staged>;
}

export interface Staged {
  remove(): void;
  /** The memory of a process that the command starts. GNU time gives only the larger of the two. */
  childMib?: number;
}

interface Cost {
  ms: number;
  mib: number;
}

export interface Pairing {
  subject: Cost;
  reference: Cost;
  /** The medians of the ratios within each pair. */
  ratio: Cost;
}

// The first makes every start of Node nearly three times slower. The second leads to the machine's own runtime.
const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined, CONTAINER_RUNTIME_ENDPOINT: undefined };

export async function costOf(command: string[], childMib = 0): Promise<Cost> {
  const start = performance.now();
  const child = spawn('time', ['-f', '%M', ...command], { env, stdio: ['ignore', 'pipe', 'pipe'] });
  child.stdout.resume();
  const [chunks, [status]] = await Promise.all([child.stderr.toArray(), once(child, 'close')]);
  const ms = performance.now() - start;
  const stderr = Buffer.concat(chunks).toString().trim();
  // A diff of two different sides says so by its status.
  const differs = command.includes('diff') && command.at(-1) !== command.at(-2);
  if (status !== (differs ? FINDINGS : FINE)) throw new Error(`${command.join(' ')} failed: ${stderr}`);
  return { ms, mib: Number(stderr.split('\n').at(-1)) / 1024 + childMib };
}

function medianOf(costs: Cost[]): Cost {
  const middle = (key: keyof Cost): number =>
    costs.map((cost) => cost[key]).sort((a, b) => a - b)[costs.length >> 1] ?? Number.NaN;
  return { ms: middle('ms'), mib: middle('mib') };
}

/** The two take turns, so that a machine whose load drifts slows both alike. The first pair only warms the caches. */
export async function measurePair(subject: Program, reference: Program, pairs: number): Promise<Pairing> {
  const runs: [Cost, Cost][] = [];
  const [own, beside] = [await subject.stage?.(), await reference.stage?.()];
  try {
    for (let pair = 0; pair <= pairs; pair++)
      runs.push([await costOf(subject.command, own?.childMib), await costOf(reference.command, beside?.childMib)]);
  } finally {
    for (const staged of [own, beside]) staged?.remove();
  }
  runs.shift();
  return {
    subject: medianOf(runs.map(([cost]) => cost)),
    reference: medianOf(runs.map(([, cost]) => cost)),
    ratio: medianOf(runs.map(([a, b]) => ({ ms: a.ms / b.ms, mib: a.mib / b.mib }))),
  };
}

export interface Idling {
  /** Of one core. */
  percent: number;
  mib: number;
}

/** At first, half of the work is the engine's compiler. */
const WARM_UP_MS = 90_000;
const IDLE_MS = 30_000;
const MS_PER_TICK = 10;

/** User and system time of all its threads: fields 14 and 15, where the name is field 2. */
function cpuMsOf(pid: number | undefined): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8')
    .replace(/^.*\) /, '')
    .split(' ');
  return (Number(fields[11]) + Number(fields[12])) * MS_PER_TICK;
}

/**
 * Of a program that runs until it is stopped. The memory is its peak, start-up included. It warms up during
 * `meanwhile`, and is measured after that, on a quiet machine.
 */
export async function measureIdling([program = '', ...args]: string[], meanwhile: Promise<void>): Promise<Idling> {
  const child = spawn(program, args, { env, stdio: 'ignore' });
  const closed = once(child, 'close');
  try {
    await Promise.all([setTimeout(WARM_UP_MS), meanwhile]);
    const before = cpuMsOf(child.pid);
    await setTimeout(IDLE_MS);
    const peak = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))?.[1];
    return { percent: ((cpuMsOf(child.pid) - before) / IDLE_MS) * 100, mib: Number(peak) / 1024 };
  } finally {
    child.kill();
    await closed;
  }
}
