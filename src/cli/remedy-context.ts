// How the user asked, as the remedies repeat it.
import { join } from 'node:path';
import type { Coverage } from '../analysis/report/analysis.ts';
import { isPiped } from '../collect/file/name.ts';
import { type Request, usesKubectl } from '../collect/request.ts';
import type { Source } from '../collect/source.ts';
import { without } from '../model/collections.ts';
import type { EvidenceName } from '../model/enums.ts';
import { shellWord } from '../model/phrases.ts';
import type { RemedyContext } from '../model/remedy-context.ts';
import type { Finding } from '../model/schema/report.ts';
import { UNKNOWN_INSTALLATION } from '../model/snapshot.ts';

const MOST_NODES = 5;
const CHOICE_FLAGS = ['--node', '--all-nodes', '--node-selector'];
const KUBECTL_FLAGS = ['--context', '--kubeconfig'];

type NodeResult = Coverage & { findings?: Finding[] };

interface Asked {
  /** The command and its arguments. */
  words: (string | undefined)[];
  /** Each flag with its value. */
  given: string[][];
  source: Source;
  request: Request;
  results: NodeResult[];
}

/** A SOURCE that was standard input has to be saved first: the remedy needs that for what it pipes in. */
function line(words: (string | undefined)[], flags: string[][]): string {
  const all = [...words.flatMap((word) => word ?? []), ...flags.flat()];
  return all.map((word) => (word === '-' ? 'FILE' : shellWord(word))).join(' ');
}

/** A remedy must not run the user's command again, and may be a `check`, which has no requirements of a diff. */
function isRepeatable([flag, value = '']: string[]): boolean {
  if (flag === '--with') return !isPiped(value);
  return flag !== '--run' && !(flag === '--require' && /^(restart|same-nodes)$/.test(value));
}

/** After a pod list that was piped in and is not of this node, the host's name is probably not the Node's. */
function nodeToAskFor({ results: [first], source: { extent, piped, sourceKind } }: Asked): string | null {
  const isDoubted = sourceKind !== 'cluster' && piped?.includes('pods') && !first?.evidence.includes('pods');
  return extent === 'node' && first?.node && !isDoubted ? shellWord(first.node) : null;
}

/** Those with a fault or a warning, or else one to begin with. */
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
  const { words, given, source, request, results } = asked;
  const kept = given.filter(isRepeatable);
  const only = (flags: string[]): string[][] => kept.filter(([flag = '']) => flags.includes(flag));
  const node = nodeToAskFor(asked);
  const isApiOnly = source.sourceKind === 'file' && results.length > 0 && results.every(isFromApiServerAlone);
  const liveCommand = line(
    ['podres', words[0] === 'devices' ? 'devices' : 'check'],
    only([...KUBECTL_FLAGS, '--agent-namespace']),
  );
  // API objects that were piped in are gone, but podres can ask for them itself.
  const asksAgain = isApiOnly && words.some((word) => word !== undefined && isPiped(word)) && words[0] !== 'diff';
  const unchosen = asksAgain
    ? `${liveCommand} --no-agent`
    : line(['podres', ...words], without(kept, only(CHOICE_FLAGS)));
  return {
    sourceKind: source.sourceKind,
    command: asksAgain ? `${unchosen} ${node ? `--node ${node}` : '--all-nodes'}` : line(['podres', ...words], kept),
    kubectl: line(['kubectl'], only(KUBECTL_FLAGS)),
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
