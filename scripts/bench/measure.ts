// Whole-process wall time and peak memory.
import { spawn } from 'node:child_process';
import { once } from 'node:events';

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

async function costOf(command: string[]): Promise<Cost> {
  // The first makes every start of Node nearly three times slower. The second leads to the machine's own runtime.
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined, CONTAINER_RUNTIME_ENDPOINT: undefined };
  const start = performance.now();
  const child = spawn('time', ['-f', '%M', ...command], { env, stdio: ['ignore', 'pipe', 'pipe'] });
  child.stdout.resume();
  const [chunks, [status]] = await Promise.all([child.stderr.toArray(), once(child, 'close')]);
  const ms = performance.now() - start;
  const stderr = Buffer.concat(chunks).toString().trim();
  if (status !== 0) throw new Error(`${command.join(' ')} failed: ${stderr}`);
  return { ms, mib: Number(stderr.split('\n').at(-1)) / 1024 };
}

function medianOf(costs: Cost[]): Cost {
  const middle = (key: keyof Cost): number =>
    costs.map((cost) => cost[key]).sort((a, b) => a - b)[costs.length >> 1] ?? Number.NaN;
  return { ms: middle('ms'), mib: middle('mib') };
}

/** The two take turns, so that a machine whose load drifts slows both alike. The first pair only warms the caches. */
export async function measurePair(subject: string[], reference: string[], pairs: number): Promise<Pairing> {
  const runs: [Cost, Cost][] = [];
  for (let pair = 0; pair <= pairs; pair++) runs.push([await costOf(subject), await costOf(reference)]);
  runs.shift();
  return {
    subject: medianOf(runs.map(([cost]) => cost)),
    reference: medianOf(runs.map(([, cost]) => cost)),
    ratio: medianOf(runs.map(([a, b]) => ({ ms: a.ms / b.ms, mib: a.mib / b.mib }))),
  };
}
