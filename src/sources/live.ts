// The kubelet on this machine as a source.

import { type Context, note } from '../cli/context.ts';
import type { SourceFlags } from '../cli/flags.ts';
import type { Snapshot } from '../model/snapshot.ts';
import type { Target } from '../node/locate.ts';
import { type Look, localLooker } from '../node/look.ts';
import { settle } from '../node/settle.ts';
import { type Needs, oneNode, type Source } from './source.ts';

function targetOf({ socket, rootDir, hostRoot }: SourceFlags, { env }: Context): Target {
  const fromEnvironment = rootDir === undefined ? env.PODRES_SOCKET || null : null;
  return { socket: socket ?? fromEnvironment, rootDir: rootDir ?? null, hostRoot: hostRoot ?? null };
}

export function lookerFor(flags: SourceFlags, needs: Needs, context: Context): () => Promise<Look> {
  const options = { ...needs, api: flags.api ?? needs.api, timeoutMs: flags.timeout };
  return localLooker(targetOf(flags, context), options, context.clock);
}

/** Commands without `--wait` never wait. */
export function settledReader(
  look: () => Promise<Look>,
  { wait: waitMs = 0 }: SourceFlags,
  { signal }: Needs,
  context: Context,
  lead = '',
): (before?: Snapshot) => Promise<Snapshot> {
  const progress = (message: string): void => note(context, lead + message);
  return (before?: Snapshot) =>
    settle(look, { waitMs, before: before ?? null, clock: context.clock, progress, signal });
}

export function localSource(flags: SourceFlags, needs: Needs, context: Context): Source {
  const look = lookerFor(flags, needs, context);
  const rawReply = async (): Promise<NonNullable<Look['reply']>> => (await look()).reply ?? [];
  return oneNode({ name: null, read: settledReader(look, flags, needs, context), rawReply }, true);
}
