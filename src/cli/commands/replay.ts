// `podres replay`: serves a saved node on a socket.

import { once } from 'node:events';
import { access, constants } from 'node:fs/promises';
import { dirname } from 'node:path';
import { Argument } from 'commander';
import { socketPath } from '../../collect/node/locate.ts';
import { LIVE, openSource } from '../../collect/open.ts';
import { EVERYTHING } from '../../collect/request.ts';
import { counted } from '../../model/phrases.ts';
import { causeOf, type ExitStatus, FINE, Trouble } from '../../model/trouble.ts';
import { answersOf, serveKubelet } from '../../replay/stand-ins.ts';
import { isTaken } from '../../store/files.ts';
import type { CommandSpec, Invocation } from '../command.ts';
import { type FlagsOf, mandatory, textFlag } from '../flag-kinds.ts';
import { evidenceFlag } from '../flags.ts';
import { readOptionsOf } from '../request.ts';

const FLAGS = [mandatory(textFlag('--socket <path>', 'the socket to create')), evidenceFlag()];

async function replay(invocation: Invocation<FlagsOf<typeof FLAGS>>): Promise<ExitStatus> {
  const { args, flags, context } = invocation;
  const socket = socketPath(flags.socket);
  if (args[0] === LIVE) throw new Trouble('replay serves a saved node', 'Save this one first: `podres snapshot NAME`.');
  const source = await openSource(args[0], readOptionsOf(invocation, EVERYTHING));
  const snapshot = source.extent === 'fleet' ? undefined : (await source.nodes[0]?.reader.read())?.snapshot;
  if (!snapshot) throw new Trouble('replay serves one node, and the source has many', "Name one node's file.");
  if (snapshot.apis.length === 0)
    throw new Trouble('the source has no kubelet answer to serve', 'Give a snapshot or a saved List reply.');
  const neverReplaces = "replay never replaces a file, because it could be a kubelet's socket. Choose another path.";
  if (isTaken(socket)) throw new Trouble(`${socket} already exists`, neverReplaces);
  // grpc-js would print an error of its own, and call a missing directory EACCES.
  await access(dirname(socket), constants.W_OK).catch((error: unknown) => {
    throw new Trouble(`cannot make a socket in ${dirname(socket)}: ${causeOf(error)}`, 'Choose another directory.');
  });

  const signal = context.interruption();
  const standIn = await serveKubelet(socket, answersOf(snapshot));
  context.notify(`Serving ${counted(snapshot.pods.length, 'pod')} on ${socket}. Ctrl-C ends it.`);
  if (!signal.aborted) await once(signal, 'abort');
  standIn.stop();
  return FINE;
}

export const command: CommandSpec<typeof FLAGS> = {
  description: 'Serve a saved node on a socket as a kubelet would, to develop and test other clients.',
  examples: ['podres replay before.json --socket /tmp/kubelet.sock'],
  arguments: () => [new Argument('<source>', 'a file, or - for stdin')],
  flags: FLAGS,
  run: replay,
};
