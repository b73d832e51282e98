// The text tells one event once. JSON keeps every finding.
import { CATALOGUE } from '../model/catalogue.ts';
import { type Group, groupsOf, keyOf, without } from '../model/collections.ts';
import { type Finding, type Holder, holderPodLabel, isAtLeast, podOfHolder } from '../model/finding.ts';
import { podKey } from '../model/identity.ts';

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
    teller.resource === null || CATALOGUE[teller.code].tellsOfPod?.includes(told.code) || told.count !== null;
  const hasItsIds = isOfPod || without(told.ids, [...teller.ids, ...teller.previousIds]).length === 0;
  return hasItsIds && isAtLeast(teller.severity, told.severity);
}

/** For each finding, the one that tells it too. */
function tellerFinder(findings: Finding[]): (finding: Finding) => Finding | undefined {
  const tellers = new Map<string, Finding>();
  // Backwards, so that the most severe teller stays.
  for (const finding of findings.toReversed()) {
    const { tells = [], tellsOfPod = [] } = CATALOGUE[finding.code];
    for (const holder of [finding, ...finding.otherHolders]) {
      const place = placeOf(finding.node, holder);
      for (const code of tells) tellers.set(keyOf(place, code, finding.resource), finding);
      for (const code of tellsOfPod) tellers.set(keyOf(place, code, null), finding);
    }
  }
  return (finding: Finding): Finding | undefined =>
    [finding.resource, null]
      .map((resource) => tellers.get(keyOf(placeOf(finding.node, finding), finding.code, resource)))
      .find((teller) => teller && covers(teller, finding));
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
