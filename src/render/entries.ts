// The text tells one event once. JSON keeps every finding.
import { CATALOGUE } from '../model/catalogue.ts';
import { type Group, groupBy, groupsOf, keyOf, unique, without } from '../model/collections.ts';
import { holderPodLabel, isAtLeast, podOfHolder } from '../model/finding.ts';
import { podKey } from '../model/identity.ts';
import type { Finding, Holder } from '../model/schema/report.ts';

export interface Entry {
  /** The first gives the entry its code and hint, and each its own sentence. */
  findings: Group<Finding>;
  /** Findings about other pods that differ from the first in nothing else. */
  alike: Finding[];
}

function placeOf(node: string | null, holder: Holder): string {
  return keyOf(node, podKey(podOfHolder(holder)));
}

/** A finding with a count is about what is missing, not about its IDs. */
function covers(teller: Finding, told: Finding): boolean {
  const isOfPod =
    teller.resource === null || CATALOGUE[teller.code].subsumesOfPod?.includes(told.code) || told.count !== null;
  const hasItsIds = isOfPod || without(told.ids, [...teller.ids, ...teller.previousIds]).length === 0;
  return hasItsIds && isAtLeast(teller.severity, told.severity);
}

/** For each finding, the one that tells it too. */
function tellerFinder(findings: Finding[]): (finding: Finding) => Finding | undefined {
  const claims = findings.flatMap((teller) => {
    const { subsumes = [], subsumesOfPod = [] } = CATALOGUE[teller.code];
    const subjects = [
      ...subsumes.map((code) => keyOf(code, teller.resource)),
      ...subsumesOfPod.map((code) => keyOf(code, null)),
    ];
    return [teller, ...teller.otherHolders].flatMap((holder) =>
      subjects.map((subject) => ({ key: keyOf(placeOf(teller.node, holder), subject), teller })),
    );
  });
  const byKey = groupBy(claims, ({ key }) => key);
  return (finding: Finding): Finding | undefined =>
    unique([finding.resource, null])
      .flatMap((resource) => byKey.get(keyOf(placeOf(finding.node, finding), finding.code, resource)) ?? [])
      .find(({ teller }) => covers(teller, finding))?.teller;
}

function eventKey(finding: Finding): string {
  const { node, code, severity, hint, otherHolders } = finding;
  return keyOf(placeOf(node, finding), code, severity, hint, ...otherHolders.map((holder) => placeOf(null, holder)));
}

function likenessKey({ findings }: Entry): unknown {
  const [finding] = findings;
  if (findings.length > 1 || finding.pod === null) return finding;
  const { node, code, severity, namespace, message, hint } = finding;
  return keyOf(node, code, severity, namespace, message.replaceAll(holderPodLabel(finding), ''), hint);
}

export function entryOf(finding: Finding): Entry {
  return { findings: [finding], alike: [] };
}

/** What a fault or a warning tells already is left out. What a note tells is added to that note. */
export function entriesOf(findings: Finding[]): Entry[] {
  const tellerOf = tellerFinder(findings);
  const kept = findings.filter((finding) => (tellerOf(finding)?.severity ?? 'note') === 'note');
  const events = groupsOf(kept, (finding) => eventKey(tellerOf(finding) ?? finding));
  return groupsOf(
    events.map((group): Entry => ({ findings: group, alike: [] })),
    likenessKey,
  ).map(([first, ...others]) => ({ ...first, alike: others.map(({ findings: [finding] }) => finding) }));
}
