// One node's kubelet, by way of its agent. One exec serves every look until it is lost or closed.
import { isTree } from '../../formats/tree.ts';
import { common } from '../../model/collections.ts';
import { KubeletUnavailable, Trouble } from '../../model/trouble.ts';
import { readSnapshot } from '../../store/snapshot-file.ts';
import type { Needs, NodeReader, ReadResult } from '../reader.ts';
import type { Agent } from './agent-pod.ts';
import { type AgentReply, agentCommand, LOOK_AGAIN, LOOK_URGENTLY } from './agent-protocol.ts';
import { type Cluster, findAgents } from './discovery.ts';
import { KUBECTL_TIMEOUTS, parseKubectlJson } from './kubectl.ts';
import { explainExec, isForbidden, isNotFound, KubectlFailure } from './kubectl-errors.ts';
import type { KubectlProcess } from './kubectl-process.ts';
import { AGENT_CONTAINER } from './manifest.ts';

/** A container's /sys shows the node's own topology. Its other files and sockets are not the node's. */
const MINIMAL_EVIDENCE = ['allocatable', 'hardware'];

function lookOf(reply: AgentReply, { access }: Agent): ReadResult {
  if ('snapshot' in reply) return { ...reply, snapshot: readSnapshot(reply.snapshot) };
  const { message, advice, isOutage, partialSnapshot } = reply.failure;
  if (!isOutage) throw new Trouble(message, advice);
  throw new KubeletUnavailable(
    message,
    advice,
    partialSnapshot && access === 'full' ? readSnapshot(partialSnapshot) : null,
  );
}

/** `program` is podres's own bundle. */
export function agentReader(cluster: Cluster, first: Agent, needs: Needs, program: string): NodeReader {
  const { kubectl, agentNamespace, timeoutMs } = cluster;
  let agent = first;
  let exec: KubectlProcess | undefined;

  function open(): KubectlProcess {
    const fromHost = agent.access === 'full' ? needs.fromHost : common(needs.fromHost, MINIMAL_EVIDENCE);
    const command = agentCommand(program, { target: agent.target, needs: { ...needs, fromHost }, timeoutMs });
    return kubectl.exec(['-i', '-n', agentNamespace, agent.pod, '-c', AGENT_CONTAINER, '--', ...command]);
  }

  async function attempt(line: string): Promise<AgentReply> {
    const kept = exec?.hasEnded() ? undefined : exec;
    exec = kept ?? open();
    const reply = parseKubectlJson(await exec.read('line', timeoutMs * KUBECTL_TIMEOUTS, kept ? line : program));
    if (isTree(reply) && (isTree(reply.snapshot) || isTree(reply.failure))) return reply as unknown as AgentReply;
    throw new KubectlFailure("the agent's answer is not one that podres gives");
  }

  /** The DaemonSet replaces a pod that was deleted or updated, under another name. */
  async function successor(): Promise<Agent> {
    const found = await findAgents(cluster).then(
      (agentOf) => agentOf(agent.node),
      (error: unknown) => (error instanceof Trouble && error.constructor === Trouble ? error : Promise.reject(error)),
    );
    if (found instanceof Trouble) throw new KubeletUnavailable(found.message, found.advice);
    return found;
  }

  async function ask(line: string, retries: number): Promise<AgentReply> {
    try {
      return await attempt(line);
    } catch (error) {
      exec?.close();
      if (retries === 0 || !(error instanceof KubectlFailure) || isForbidden(error))
        throw explainExec(error, agentNamespace);
      if (isNotFound(error)) agent = await successor();
      return ask(line, retries - 1);
    }
  }

  return {
    look: async (isUrgent?: boolean) => lookOf(await ask(isUrgent ? LOOK_URGENTLY : LOOK_AGAIN, 1), agent),
    close: async () => exec?.close(),
  };
}
