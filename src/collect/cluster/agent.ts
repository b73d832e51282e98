// Both ends of a `kubectl exec` to an agent. podres sends its own code there, so the two are always the same version.
// The agent reads its node when it starts, and again for each line of its input. Each answer is one line.
import { isTree } from '../../formats/tree.ts';
import type { Clock } from '../../model/clock.ts';
import { common } from '../../model/collections.ts';
import { KubeletUnavailable } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { orElse } from '../../store/files.ts';
import { readSnapshot } from '../../store/snapshot-file.ts';
import { bootIdOf } from '../node/host.ts';
import { localReader } from '../node/local.ts';
import type { Target } from '../node/locate.ts';
import { needsOf, type ReadOptions } from '../request.ts';
import { adding, asTrouble, type Needs, type NodeReader, type ReadResult } from '../source.ts';
import { type Agent, findAgents } from './agent-pods.ts';
import type { ApiServer } from './api-server.ts';
import { type KubectlProcess, SHORT_TIMEOUTS } from './kubectl.ts';
import { cannot, failedWith, KubectlFailure } from './kubectl-errors.ts';
import { AGENT_CONTAINER } from './manifest.ts';

/** A container's /sys shows the node's own topology. Its other files and sockets are not the node's. */
const MINIMAL_EVIDENCE = ['allocatable', 'hardware'];
/** The line of input that asks for an urgent read. */
const URGENT = '!';
/** A connection can be lost without the agent's input ending. podres opens a new one for its next read. */
const IDLE_MS = 600_000;
const SEE_KUBELET = 'See `systemctl status kubelet` and `journalctl -u kubelet` on the node.';

export interface AgentRequest {
  target: Target;
  needs: Needs;
  timeoutMs: number;
}

type AgentFailure = Pick<KubeletUnavailable, 'message' | 'advice' | 'partialSnapshot'> & { isOutage: boolean };
type AgentReply = Pick<ReadResult, 'snapshot' | 'logged' | 'isStale'> | { failure: AgentFailure };

/** The command for the agent's container. It runs the program that its input begins with, and leaves it the rest. */
function agentCommand(program: string, request: AgentRequest): string[] {
  const loader = [
    `const { stdin, exit } = process, idle = setTimeout(exit, ${IDLE_MS}).unref(), parts = [];`,
    `let left = ${Buffer.byteLength(program)};`,
    "stdin.on('data', (part) => { idle.refresh();",
    "if (left > 0 && parts.push(part) && (left -= part.length) <= 0) Function('require', Buffer.concat(parts))(require); });",
  ];
  return ['node', '-e', loader.join(' '), 'podres', 'agent', JSON.stringify(request)];
}

async function replyOf(reader: NodeReader, isUrgent = false): Promise<AgentReply> {
  try {
    const { snapshot, logged = [], isStale } = await reader.read(isUrgent);
    return { snapshot, logged, isStale };
  } catch (error) {
    if (!(error instanceof Trouble)) throw error;
    const isOutage = error instanceof KubeletUnavailable;
    const partialSnapshot = isOutage ? error.partialSnapshot : null;
    // The usual advice would name paths that exist only in the agent's container.
    const advice = partialSnapshot ? SEE_KUBELET : error.advice;
    return { failure: { message: error.message, advice, isOutage, partialSnapshot } };
  }
}

export async function* agentReplies(
  { target, needs, timeoutMs }: AgentRequest,
  input: AsyncIterable<Buffer>,
  clock: Clock,
): AsyncGenerator<AgentReply> {
  const local = localReader(target, needs, { timeoutMs, clock, signal: undefined });
  // A container has a host name of its own, but shares the node's kernel.
  const reader = adding(local, (snapshot) => ({ ...snapshot, node: null, bootId: bootIdOf(null) }));
  yield replyOf(reader);
  for await (const line of input) yield replyOf(reader, line.includes(URGENT));
}

function resultOf(reply: AgentReply, { access }: Agent): ReadResult {
  if ('snapshot' in reply) return { ...reply, snapshot: readSnapshot(reply.snapshot) };
  const { message, advice, isOutage, partialSnapshot } = reply.failure;
  if (!isOutage) throw new Trouble(message, advice);
  const partial = partialSnapshot && access === 'full' ? readSnapshot(partialSnapshot) : null;
  throw new KubeletUnavailable(message, advice, partial);
}

/** One exec serves every read of the node, until it is lost or closed. `program` is podres's own bundle. */
export function agentReader(api: ApiServer, first: Agent, readOptions: ReadOptions, program: string): NodeReader {
  const { agentNamespace: namespace, timeoutMs } = readOptions.request;
  const needs = needsOf(readOptions);
  let agent = first;
  let exec: KubectlProcess | undefined;

  function open(): KubectlProcess {
    const fromHost = agent.access === 'full' ? needs.fromHost : common(needs.fromHost, MINIMAL_EVIDENCE);
    const command = agentCommand(program, { target: agent.target, needs: { ...needs, fromHost }, timeoutMs });
    return api.exec(['-i', '-n', namespace, agent.pod, '-c', AGENT_CONTAINER, '--', ...command]);
  }

  /** The DaemonSet replaces a pod that was deleted or updated, under another name. */
  async function successor(): Promise<Agent> {
    const found = await findAgents(api, namespace).then((agentOf) => agentOf(agent.node), asTrouble);
    if (found instanceof Trouble) throw new KubeletUnavailable(found.message, found.advice);
    return found;
  }

  async function ask(line: string, retries: number): Promise<AgentReply> {
    const kept = exec?.hasEnded() ? undefined : exec;
    try {
      exec = kept ?? open();
      const output = await exec.read(SHORT_TIMEOUTS, kept ? `${line}\n` : program);
      const reply: unknown = orElse(null, () => JSON.parse(output));
      if (isTree(reply) && (isTree(reply.snapshot) || isTree(reply.failure))) return reply as unknown as AgentReply;
      throw new KubectlFailure("the agent's answer is not one that podres gives", 'Check the agent pod.');
    } catch (error) {
      exec?.close();
      const rights = `the rights to get pods, and to get and create pods/exec, in namespace ${namespace}, or use --no-agent`;
      if (failedWith(error, 'forbidden')) throw cannot('exec into the agent', error, rights);
      if (retries > 0 && error instanceof KubectlFailure) {
        if (error.reason === 'not-found') agent = await successor();
        return ask(line, retries - 1);
      }
      // On a control-plane node, the API server may be restarting along with the kubelet.
      if (!failedWith(error, 'kubelet-down', 'unreachable', 'not-found')) throw error;
      throw new KubeletUnavailable(error.message, error.advice);
    }
  }

  return {
    read: async (isUrgent?: boolean) => resultOf(await ask(isUrgent ? URGENT : '', 1), agent),
    close: async () => exec?.close(),
  };
}
