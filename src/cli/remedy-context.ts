// Rebuilds the user's command line, for the commands that podres suggests.
import { join } from 'node:path';
import type { Coverage } from '../analysis/report/analysis.ts';
import { isPiped } from '../collect/file/name.ts';
import { type Request, usesKubectl } from '../collect/request.ts';
import type { Source } from '../collect/source.ts';
import { without } from '../model/collections.ts';
import type { EvidenceName } from '../model/enums.ts';
import { shellWord } from '../model/phrases.ts';
import { flagsNamed, KUBECTL_FLAGS, kubectlWords, type RemedyContext } from '../model/remedy-context.ts';
import type { Finding } from '../model/schema/report.ts';
import { UNKNOWN_INSTALLATION } from '../model/snapshot.ts';

const MOST_NODES = 5;
const CHOICE_FLAGS = ['--node', '--all-nodes', '--node-selector'];

type NodeResult = Coverage & { findings?: Finding[] };

interface Asked {
  /** The command and its arguments. */
  commandLine: (string | undefined)[];
  typedFlags: string[][];
  source: Source;
  request: Request;
  results: NodeResult[];
}

/** Stdin as SOURCE becomes FILE, because the suggested command needs stdin for what it pipes in. */
function line(words: (string | undefined)[], flags: string[][]): string {
  const all = [...words.flatMap((word) => word ?? []), ...flags.flat()];
  return all.map((word) => (word === '-' ? 'FILE' : shellWord(word))).join(' ');
}

/** A suggested command must not repeat `--run`. It may be a `check`, which lacks the requirements of a diff. */
function isRepeatable([flag, value = '']: string[]): boolean {
  if (flag === '--with') return !isPiped(value);
  return flag !== '--run' && !(flag === '--require' && /^(restart|same-nodes)$/.test(value));
}

/** If a piped pod list has nothing about this node, the host name is probably not the Node's name. */
function nodeToAskFor({ results: [first], source: { extent, piped, sourceKind } }: Asked): string | null {
  const isDoubted = sourceKind !== 'cluster' && piped?.includes('pods') && !first?.evidence.includes('pods');
  return extent === 'node' && first?.node && !isDoubted ? shellWord(first.node) : null;
}

/** The nodes that lack this evidence and have a fault or a warning, or else the first that lacks it. */
function lackingMost(name: EvidenceName, results: NodeResult[]): string[] {
  const lacking = results.filter(
    ({ evidence, gaps }) => !evidence.includes(name) || gaps.some((gap) => gap.evidence === name),
  );
  const having = (severity: string): NodeResult[] =>
    lacking.filter(({ findings }) => findings?.some((finding) => finding.severity === severity));
  const troubled = [...new Set([...having('fault'), ...having('warning')])].slice(0, MOST_NODES);
  return (troubled.length > 0 ? troubled : [lacking[0]]).map((result) => result?.node ?? 'NODE');
}

function isFromApiServerAlone({ evidence }: NodeResult): boolean {
  const has = (name: EvidenceName): boolean => evidence.includes(name);
  return (has('pods') || has('node') || has('slices')) && !has('list') && !has('checkpoints');
}

/** A kubeconfig is of use only on the node itself, and only to a user who has named none. */
function foundOnNode({ results: [first], source, request }: Asked): Pick<RemedyContext, 'unit' | 'kubeconfig'> {
  const { unit, kubeconfig } = first?.installation ?? UNKNOWN_INSTALLATION;
  const isOfUse = kubeconfig && source.sourceKind === 'local' && !usesKubectl(request);
  return { unit, kubeconfig: isOfUse ? join(request.target.hostRoot ?? '/', kubeconfig) : null };
}

export function remedyContextOf(asked: Asked): RemedyContext {
  const { commandLine: words, typedFlags, source, request, results } = asked;
  const kept = typedFlags.filter(isRepeatable);
  const node = nodeToAskFor(asked);
  const isApiOnly = source.sourceKind === 'file' && results.length > 0 && results.every(isFromApiServerAlone);
  const liveWords = ['podres', words[0] === 'devices' ? 'devices' : 'check'];
  const liveCommand = line(liveWords, flagsNamed(kept, ...KUBECTL_FLAGS, '--agent-namespace'));
  // API objects that were piped in are gone, but podres can ask for them itself.
  const asksAgain = isApiOnly && words.some((word) => word !== undefined && isPiped(word)) && words[0] !== 'diff';
  const unchosen = asksAgain
    ? `${liveCommand} --no-agent`
    : line(['podres', ...words], without(kept, flagsNamed(kept, ...CHOICE_FLAGS)));
  return {
    sourceKind: source.sourceKind,
    command: asksAgain ? `${unchosen} ${node ? `--node ${node}` : '--all-nodes'}` : line(['podres', ...words], kept),
    kubectl: line(kubectlWords(kept, results[0]?.installation?.kubeconfig), []),
    node,
    ...(source.extent === 'node' && foundOnNode(asked)),
    piped: source.piped ?? [],
    agents: { namespace: request.agentNamespace, flags: source.manifestFlags ?? [] },
    ...(source.extent === 'fleet' && {
      fleet: { command: unchosen, lacking: (name: EvidenceName) => lackingMost(name, results) },
    }),
    ...(isApiOnly && { liveCommand }),
  };
}
