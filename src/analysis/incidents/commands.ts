// The commands of a repair. Every name in them is quoted here. A command is null where it would rest on a guess.
import { CHECKPOINT_PATHS } from '../../model/checkpoint.ts';
import { common, type Group, groupsOf, unique } from '../../model/collections.ts';
import type { EvidenceName, ResourceKind } from '../../model/enums.ts';
import { shellWord } from '../../model/phrases.ts';
import { shortContainerId } from '../../model/pod.ts';
import { flagsNamed, KUBECTL_FLAGS, kubectlWords } from '../../model/remedy-context.ts';
import type { Installation } from '../../model/schema/snapshot.ts';
import { isOfPlugin, type PodFacts } from './facts.ts';

/** How the user reached the node. */
export interface Invoked {
  sourceKind: 'local' | 'cluster' | 'file';
  /** Each flag with its value. */
  typedFlags: string[][];
  /** Whether the host's name is probably not the Node's. */
  isNameDoubted: boolean;
}

export type Site = Invoked & Installation & { node: string | null };

const LOCAL_FLAGS = ['--socket', '--root-dir', '--host-root', '--runtime-endpoint'];
const CLUSTER_FLAGS = ['--agent-namespace', '--no-agent'];
/** The key of podres's taint, and the name of its quota. */
const OWN_NAME = 'podres-repair';
const MOST_NAMES = 8;

/** Quotes each value that is filled in. A list gives several words, and an empty one also takes its space with it. */
function sh([start = '', ...texts]: TemplateStringsArray, ...values: (string | null | string[])[]): string {
  const quoted = values.map((value) => [value ?? ''].flat().map(shellWord).join(' '));
  return quoted.reduce((line, words, at) => (words ? line + words : line.trimEnd()) + texts[at], start);
}

export function typed({ typedFlags }: Invoked, ...names: string[]): string[] {
  return flagsNamed(typedFlags, ...names).flat();
}

/** A name that begins with a dash must not be read as a flag. */
function withNames(names: string[], ...flags: string[]): string[] {
  return names.some((name) => name.startsWith('-')) ? [...flags, '--', ...names] : [...names, ...flags];
}

function kubectl({ typedFlags, kubeconfig }: Site): string[] {
  return kubectlWords(typedFlags, kubeconfig);
}

/** One command for each namespace, and for each few pods. `verb` has the words before the namespace. */
export function onPods(pods: PodFacts[], site: Site, verb: string, ...flags: string[]): string[] {
  const named = pods.filter(({ namespace, name }) => namespace && name);
  return groupsOf(named, ({ namespace }) => namespace).flatMap((group) => {
    const names = group.map(({ name }) => name ?? '').sort();
    const parts = names.flatMap((_, at) => (at % MOST_NAMES === 0 ? [names.slice(at, at + MOST_NAMES)] : []));
    return parts.map(
      (part) => sh`${kubectl(site)} ${verb.split(' ')} -n ${group[0].namespace} ${withNames(part, ...flags)}`,
    );
  });
}

function ofNode({ node }: Site, ...terms: string[]): string[] {
  const all = node === null ? terms : [`spec.nodeName=${node}`, ...terms];
  return all.length > 0 ? ['--field-selector', all.join()] : [];
}

export function podsOfNode(site: Site, format = 'wide'): string {
  return sh`${kubectl(site)} get pods -A ${ofNode(site)} -o ${format}`;
}

export function claimsIn(namespace: string, site: Site): string {
  return sh`${kubectl(site)} get resourceclaims -n ${namespace} -o yaml`;
}

/** Where the node's name is unknown, `add` asks one of its pods, and keeps the name for `remove`. */
export function taintCommands(pod: PodFacts, site: Site): Record<'add' | 'remove', string> {
  const lookUp = site.node === null ? onPods([pod], site, 'get pod', '-o', 'jsonpath={.spec.nodeName}') : [];
  const node = site.node === null ? '"$node"' : sh`${withNames([site.node])}`;
  const taint = (...flags: string[]): string =>
    `${sh`${kubectl(site)} taint ${flags} node`} ${node} ${OWN_NAME}:NoSchedule`;
  return {
    add: [...lookUp.map((each) => `node=$(${each})`), taint('--overwrite')].join(' && '),
    remove: `${taint()}-`,
  };
}

/** It refuses new pods with these devices in their namespace, as soon as it has a status. Running pods are left alone. */
export function quotaCommands(pods: Group<PodFacts>, site: Site): Record<'add' | 'remove', string> {
  const quota = (verb: string): string[] => [...kubectl(site), verb, 'quota', OWN_NAME, '-n', pods[0].namespace ?? ''];
  const limits = unique(pods.flatMap(({ resources }) => resources.filter(isOfPlugin))).map(
    (each) => `requests.${each}=0`,
  );
  const add = sh`${quota('create')} --hard=${limits.join()} && ${quota('wait')} --for=jsonpath='{.status.used}'`;
  return { add, remove: sh`${quota('delete')}` };
}

/** kubectl waits for the containers only if there is a grace period, and only if no pod that it names is missing. */
export function deletions(pods: PodFacts[], site: Site): string[] {
  return groupsOf(pods, ({ hasNoGracePeriod }) => Boolean(hasNoGracePeriod)).flatMap((group) =>
    onPods(group, site, 'delete pod', '--ignore-not-found', ...(group[0].hasNoGracePeriod ? ['--grace-period=1'] : [])),
  );
}

/** It spares a new pod of the same name. */
export function endedPodDeletion({ namespace, name }: PodFacts, site: Site): string {
  const ended = `metadata.name=${name},status.phase!=Pending,status.phase!=Running`;
  return sh`${kubectl(site)} delete pod -n ${namespace} --field-selector ${ended}`;
}

/** Also those that the ReplicaSet makes until this runs. Their names differ in the last five letters. */
export function failedReplicasDeletion({ namespace, name }: PodFacts, site: Site): string {
  const failed = ['get', 'pods', '-n', namespace ?? '', ...ofNode(site, 'status.phase=Failed'), '-o', 'name'];
  const pattern = `pod/${name?.slice(0, -5).replaceAll(/[^\w-]/g, '[$&]')}.....`;
  return sh`${kubectl(site)} ${failed} | grep -x ${pattern} | xargs -r ${kubectl(site)} delete --ignore-not-found -n ${namespace}`;
}

/**
 * A scale-down removes the pods that are not ready first, so this ends no work. The pause lets the last new pods be
 * rejected before the next step deletes them.
 */
export function scaleToReady({ namespace, workload }: PodFacts, site: Site): string | null {
  if (!workload) return null;
  const owner = [`${workload.kind.toLowerCase()}/${workload.name}`, '-n', namespace ?? ''];
  const ready = sh`${kubectl(site)} get ${owner} -o jsonpath='{.status.readyReplicas}'`;
  return `ready=$(${ready}) && ${sh`${kubectl(site)} scale ${owner}`} --replicas=$((ready)) && sleep 5`;
}

/**
 * The file is appended to, so that a second run loses nothing, and `guard` fails if it cannot be read. The copy has no
 * nodeName, so that the scheduler places it and allocates its claims. A new pod cannot have ephemeral containers.
 */
export function copyCommands(pods: PodFacts[], site: Site): { save: string[]; guard: string; create: string[] } {
  if (pods.length === 0) return { save: [], guard: '', create: [] };
  const file = `pods-${/^[0-9a-f]{8}/.exec(pods[0]?.uid ?? '') ?? 'saved'}.json`;
  const edit = `del(.spec|.nodeName,.ephemeralContainers)|.spec.tolerations+=[{key:"${OWN_NAME}"}]`;
  return {
    save: onPods(pods, site, 'get pod', '-o', 'json').map((command) => `(umask 077; ${command} >> ${file})`),
    guard: `jq -e .kind ${file} && `,
    create: [sh`jq ${pods.length > 1 ? `(.items//[.])[]|${edit}` : edit} ${file} | ${kubectl(site)} create -f -`],
  };
}

/** Without a socket, crictl goes by its own configuration. */
export function stopContainers(ids: string[], { runtimeSocket }: Site): string {
  return sh`crictl ${runtimeSocket ? ['-r', `unix://${runtimeSocket}`] : []} stop ${withNames(ids.map(shortContainerId))}`;
}

export function systemctl(verb: string, { unit }: Site): string | null {
  return unit && sh`systemctl ${verb} ${withNames([unit])}`;
}

export function searchLog(pattern: string, { unit }: Site): string | null {
  return unit && sh`journalctl -u ${unit} --since -1h | grep -iE ${pattern}`;
}

export function moveCheckpoint(kind: ResourceKind, { rootDir }: Site): string | null {
  const path = `${rootDir}/${CHECKPOINT_PATHS[kind]}`;
  return rootDir && sh`mv ${withNames([path, `${path}.old`])}`;
}

export function freeSpace({ rootDir }: Site): string | null {
  return rootDir && sh`df -h ${withNames([rootDir])}`;
}

/** podres on the live node: without the filters, and without the saved files, which will be out of date. */
export function podres(site: Site, ...words: string[]): string {
  const node = site.sourceKind === 'cluster' && site.node !== null ? ['--node', site.node] : [];
  const flags = { local: LOCAL_FLAGS, cluster: CLUSTER_FLAGS, file: [] }[site.sourceKind];
  return sh`podres ${words} ${node} ${typed(site, ...flags, ...KUBECTL_FLAGS)}`;
}

/** Without a condition, it allows the time that a new pod takes to arrive. The API server alone cannot show either. */
export function settling(site: Site, ...condition: string[]): string {
  if (typed(site, '--no-agent').length > 0) return 'sleep 60';
  return podres(site, 'wait', ...(condition.length > 0 ? condition : ['--stable', '15s']), '--wait', '5m');
}

/** `needs` is the evidence that it must have, or it would pass for lack of it. */
export function liveCheck(site: Site, needs: EvidenceName[], ...flags: string[]): string {
  const check = podres(site, 'check', ...flags, ...typed(site, '--expect'));
  const readsApiServer = site.sourceKind === 'cluster' || typed(site, ...KUBECTL_FLAGS).length > 0;
  if (readsApiServer || common(needs, ['pods', 'node']).length === 0) return check;
  const hostRoot = (site.sourceKind === 'local' && typed(site, '--host-root').at(-1)) || '';
  if (site.kubeconfig) return check + sh` --kubeconfig ${hostRoot.replace(/\/$/, '') + site.kubeconfig}`;
  const objects = needs.includes('node') ? sh`${kubectl(site)} get pods,nodes -A -o json` : podsOfNode(site, 'json');
  return `${objects} | ${check} --with -`;
}
