// A message can quote names that nothing else in the snapshot has: a file, a user, a server. So only prose is kept.
import { isPciAddress } from '../../model/vendors.ts';
import { type Replace, WORD } from './stand-in.ts';

/** Of the kubelet's refusals, which are told apart by their wording. A container may be called `devices` too. */
const REFUSAL_WORDS = `a allocate allocation are available cannot capacity changed container containers cpus device devices due
  enough error failed for healthy in is longer memory memorymanager no node not number of plugin pod present request requested
  resource response return rpc the to unavailable unexpected unhealthy unknown unregistered used was which`;

/** Of the paths and commands that a gap names on any node. */
const PATH_WORDS = `var lib run etc dev proc sys fs log host kubelet containerd crio sock json yaml txt pod pods resources device
  plugins internal checkpoint cpu memory dra manager health state config cgroup nodes podres podresources https http`;

const OF_REFUSALS = new Set(REFUSAL_WORDS.split(/\s+/));
const OF_PATHS = new Set(PATH_WORDS.split(/\s+/));

/** Quoted text, or what stands between spaces and punctuation. */
const PHRASE = /"[^"]{0,256}"|(?<!\w)'[^']{0,256}'(?!\w)|[^\s"`,;()[\]{}]{0,512}[^\s"`,;()[\]{}.:!?]/g;
/** A word, a flag, an amount or a version. */
const PROSE = /^(?:[A-Za-z]+(?:'[a-z]{1,2})?|--[a-z-]+|\d{1,6}(?:\.\d+)?[A-Za-z]{0,3}|v\d[\w.]*|=)$/;

/** `names` are replaced wherever they stand, and `resources` nowhere. */
export function messageStandIns(standIn: Replace, names: Set<string>, resources: Set<string>): Replace {
  const wordsOfNames = new Set([...names].flatMap((name) => name.match(WORD) ?? []));
  const replaced = (phrase: string): string => {
    const bare = phrase.replaceAll(/^["']|["']$/g, '');
    if (resources.has(bare) || isPciAddress(bare)) return phrase;
    if (PROSE.test(phrase)) {
      const word = phrase.replace(/'.*/, '');
      const isName = names.has(word) && !OF_REFUSALS.has(word) && !/^\d+$/.test(word);
      return isName ? standIn(word) + phrase.slice(word.length) : phrase;
    }
    return phrase.replaceAll(WORD, (word) => (OF_PATHS.has(word) && !wordsOfNames.has(word) ? word : standIn(word)));
  };
  return (message: string): string => message.replaceAll(PHRASE, replaced);
}
