import { Argument } from 'commander';
import { unique } from '../../model/collections.ts';
import { filterSnapshot, NO_FILTER } from '../../model/filter.ts';
import { isHiddenByV1, podLabel } from '../../model/pod.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { nearest } from '../../model/suggest.ts';
import { Trouble } from '../../model/trouble.ts';
import type { PodQuery } from '../../node/get-pod.ts';
import type { Style } from '../../render/terminal.ts';
import { eachNode, readPods } from '../../sources/each-node.ts';
import { refuseResourceType } from '../../sources/file/name.ts';
import { openSource } from '../../sources/open.ts';
import { type CommandSpec, type Invocation, SOURCE_HELP } from '../command.ts';
import { FINDINGS, FINE, note, type Status, TROUBLE } from '../context.ts';
import { filterAudit } from '../filter-audit.ts';
import { clusterFlags, filterFlags, filterOf, kubeletFlags, outputFlags, type ViewFlags } from '../flags.ts';
import { notesOn, printNotes } from '../notes.ts';
import { print, reportFailures, reportTrouble } from '../output.ts';
import { printablePods } from '../pod-output.ts';

function queryOf(text: string, { namespace }: ViewFlags): PodQuery {
  const [, given, name] = /^(?:([^/]+)\/)?([^/*?[]+)$/.exec(text) ?? [];
  if (!name)
    throw new Trouble(
      `"${text}" is not a pod's name`,
      'Give POD or NAMESPACE/POD. For a glob, use `podres list --pod`.',
    );
  if (given && namespace && given !== namespace) {
    throw new Trouble(`${text} is not in namespace ${namespace}`, 'Give the namespace only once.');
  }
  return { namespace: given ?? namespace ?? null, name };
}

function notFound(text: string, { name }: PodQuery, snapshots: Snapshot[]): Trouble {
  const labels = unique(snapshots.flatMap(({ pods }) => pods.map(podLabel)));
  const near = nearest(name, labels, (label) => label.slice(label.indexOf('/') + 1));
  return new Trouble(
    `there is no pod ${text}`,
    near.length > 0 ? `Did you mean ${near.join(' or ')}?` : '`podres list` shows all.',
  );
}

function remarksOn(found: Snapshot[]): string[] {
  const hidden = found.flatMap((snapshot) => snapshot.pods.filter((pod) => isHiddenByV1(pod, snapshot)));
  const count = found.flatMap(({ pods }) => pods).length;
  return [
    ...hidden.map((pod) => `v1 List does not have ${podLabel(pod)}: it has finished, and what it shows is stale.`),
    ...(count > 1 ? [`${count} pods have this name. NAMESPACE/POD or --node picks one.`] : []),
  ];
}

async function describe(found: Snapshot[], style: Style): Promise<string> {
  const { podDetail } = await import('../../render/pod-detail.ts');
  return found.flatMap((snapshot) => snapshot.pods.map((pod) => podDetail(pod, snapshot, style))).join('\n');
}

async function get({ args: [name = '', text], flags, context }: Invocation<ViewFlags>): Promise<Status> {
  refuseResourceType(name, text);
  const query = queryOf(name, flags);
  const source = await openSource(text, flags, { api: 'both', allocatable: false, files: false, pod: query }, context);
  const { results, failures } = await eachNode(source, context, readPods);
  const found = results
    .map((snapshot) => filterSnapshot(snapshot, { ...NO_FILTER, namespace: query.namespace, pod: query.name }))
    .filter(({ pods }) => pods.length > 0);
  const filter = { ...filterOf(flags), namespace: null };
  const audit = filterAudit(filter);
  const shown = found.map((snapshot) => filterSnapshot(audit.see(snapshot), filter));

  if (found.length > 0) {
    const text = (style: Style): Promise<string> => describe(shown, style);
    await print(context, flags, { ...printablePods(shown, failures, source.isFleet), text });
    if (shown.every(({ pods }) => pods.length === 0)) note(context, 'Nothing in the pod matches the filters.');
    audit.tell(context);
  } else {
    reportTrouble(context, notFound(name, query, results));
  }
  for (const remark of remarksOn(found)) note(context, remark);
  printNotes(
    context,
    results.map((snapshot) => notesOn(snapshot, source)),
  );
  reportFailures(context, failures);
  if (failures.length > 0) return TROUBLE;
  return found.length > 0 ? FINE : FINDINGS;
}

export const getCommand: CommandSpec<ViewFlags> = {
  name: 'get',
  summary: 'show one pod in full',
  description: 'Show one pod in full. It uses v1 Get, and List where Get is missing or gated off.',
  examples: ['podres get ml/train-0', 'podres get train-0 before.json -o json', 'podres get train-0 --all-nodes'],
  arguments: () => [
    new Argument('<pod>', 'NAMESPACE/POD, or POD in any namespace'),
    new Argument('[source]', SOURCE_HELP),
  ],
  options: () => [...outputFlags(), ...filterFlags(), ...kubeletFlags('both'), ...clusterFlags()],
  run: get,
};
