// The stand-ins of `--redact`. Text is replaced word by word, so a name that begins or ends with another still does.
import { createHmac } from 'node:crypto';
import { oncePer } from '../../model/collections.ts';
import { isPciAddress } from '../../model/vendors.ts';

export type Replace = (text: string) => string;

/** An IPv4 address is one word, also with dashes as in ip-10-0-1-5. One HMAC has enough bytes for 64 characters. */
const WORD = /(?<![a-z0-9])\d{1,3}(?:[.-]\d{1,3}){3}(?![a-z0-9]|[.-]\d)|[a-z0-9]{1,64}|[^\0-\x7f]+/gi;

/** A word's stand-in is from the first of these alphabets that can spell the word. */
const ALPHABETS = [
  { pattern: /^\d+$/, letters: '0123456789' },
  { pattern: /^[0-9a-f]{2,}$/, letters: '0123456789abcdef' },
  { pattern: /^[a-z]+$/, letters: 'abcdefghijklmnopqrstuvwxyz' },
  { pattern: /^[a-z0-9]+$/, letters: 'abcdefghijklmnopqrstuvwxyz0123456789' },
];
const ROUNDS = 8;

function alphabetOf(word: string): string | undefined {
  return ALPHABETS.find(({ pattern }) => pattern.test(word))?.letters;
}

/** A Feistel network. A hash that is cut to the length of `07` would give two nodes one name. */
function permuted(word: string, alphabet: string, key: string): string {
  let places = [...word].map((character) => alphabet.indexOf(character));
  for (let round = 0; round < ROUNDS; round++) {
    const moves = (index: number): boolean => index % 2 === round % 2;
    const others = places.map((place, index) => (moves(index) ? '' : place));
    const shifts = createHmac('sha256', key).update(`${round} ${alphabet} ${others}`).digest();
    places = places.map((place, at) => (moves(at) ? place + shifts.readUInt8(at >> 1) : place) % alphabet.length);
  }
  return places.map((place) => alphabet[place]).join('');
}

function wordStandIn(word: string, key: string): string {
  // A lone digit shows nothing, and `xkqpa-0` and `xkqpa-1` still read as replicas.
  if (/^\d$/.test(word)) return word;
  if (/[.-]/.test(word)) {
    const digits = [...wordStandIn(word.replaceAll(/\D/g, ''), key)];
    return word.replaceAll(/\d/g, () => digits.shift() ?? '');
  }
  const lower = word.toLowerCase();
  const alphabet = alphabetOf(lower);
  if (!alphabet) return createHmac('sha256', key).update(word).digest('hex').slice(0, 8);
  let standIn = lower;
  do standIn = permuted(standIn, alphabet, key);
  while (alphabetOf(standIn) !== alphabet);
  return word === lower ? standIn : standIn.toUpperCase();
}

/** Gives each name a stand-in of its own, which depends on nothing but the key. */
export function standIns(key: string): Replace {
  const ofWord = oncePer((word: string) => wordStandIn(word, key));
  return (name: string): string => name.replaceAll(WORD, (word) => ofWord(word));
}

function anyWord(words: string): string {
  return `(?:${words.trim().split(/\s+/).join('|')})`;
}

/** The words that devices have on any machine. The analysis looks for some of them. */
const DEVICE_WORDS =
  anyWord(`accel all by cap caps card channel channels claim common core davinci dev device dra dri eth
  fpga fuse gi gpu ib id imex infiniband issm kfd kvm mem mig mlu mlx net neuron nic npu nvidia nvswitch pci port qat rdma
  renderd serial sf tpu tty tun umad usb uverbs vf vfio vgpu vhost video`);
/** Also a short number, a MIG profile, and an interface that is named for its slot. */
const COMMON_WORD = new RegExp(
  String.raw`^(?:${DEVICE_WORDS}\d{0,4}|\d{1,3}|\d[cg]|(?:\dg)?\d{1,3}gb|(?:en|ib)(?:n?[opsfvd]\d{1,3})+)$`,
  'i',
);
const PCI_ADDRESS = String.raw`(?:[0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]|0000(?:[-_][0-9a-f]{2}){2}[-_][0-7]`;
/** A MAC or IP address, whose groups would pass for short numbers. */
const OTHER_ADDRESS = '[0-9a-f]{1,4}(?:(?:::|[-_:.])[0-9a-f]{1,4}){3,}';
const PART_OF_ID = new RegExp(`(?<![a-z0-9])(?:(${PCI_ADDRESS})|${OTHER_ADDRESS})(?![a-z0-9])|${WORD.source}`, 'gi');

/** The vendor and class of a CDI name, or the driver in the `DRIVER/POOL/DEVICE` of a pod's status. */
const DEVICE_NAME = /^(?:([\w.-]+\/[\w.-]+=)|([^/=.]+\.[^/=]+\/)([^=]+\/(?=[^/=]+$)))?(.*)$/s;

/** For any name of a device. The analysis joins them by their spelling, so a word gets one stand-in wherever it is. */
export function deviceStandIn(name: string, standIn: Replace): string {
  const [, cdiKind = '', driver = '', pool = '', id = ''] = DEVICE_NAME.exec(name) ?? [];
  const replace = (part: string, pciAddress?: string): string =>
    pciAddress || COMMON_WORD.test(part) ? part : standIn(part);
  return cdiKind + driver + standIn(pool) + id.replaceAll(PART_OF_ID, replace);
}

/** The kubelet's refusals are recognised by these words, and a container may be called `devices` too. */
const REFUSAL_WORD = new RegExp(
  `^${anyWord(`a allocate allocation are available cannot capacity changed container containers cpus
  device devices due enough error failed for healthy in is longer memory memorymanager no node not number of plugin pod
  present request requested resource response return rpc the to unavailable unexpected unhealthy unknown unregistered used
  was which \\d+`)}$`,
);
/** The words of the paths and commands that a gap names on any node. */
const PATH_WORD = new RegExp(
  `^${anyWord(`var lib run etc dev proc sys fs log host kubelet containerd crio sock json yaml txt pod
  pods resources device plugins internal checkpoint cpu memory dra manager health state config cgroup nodes podres
  podresources https http`)}$`,
);
/** Quoted text, or what stands between spaces and punctuation. */
const PHRASE = /"[^"]{0,256}"|(?<!\w)'[^']{0,256}'(?!\w)|[^\s"`,;()[\]{}]{0,512}[^\s"`,;()[\]{}.:!?]/g;
/** A word, a flag, an amount or a version. */
const PROSE = /^(?:[A-Za-z]+(?:'[a-z]{1,2})?|--[a-z-]+|\d{1,6}(?:\.\d+)?[A-Za-z]{0,3}|v\d[\w.]*|=)$/;

/** A message can quote a file, a user or a server, so only its prose is kept, without `names` but with `resources`. */
export function messageStandIns(standIn: Replace, names: Set<string>, resources: Set<string>): Replace {
  const wordsOfNames = new Set([...names].flatMap((name) => name.match(WORD) ?? []));
  const replace = (phrase: string): string => {
    const bare = phrase.replaceAll(/^["']|["']$/g, '');
    if (resources.has(bare) || isPciAddress(bare)) return phrase;
    if (PROSE.test(phrase))
      return phrase.replace(/^[^']+/, (word) => (names.has(word) && !REFUSAL_WORD.test(word) ? standIn(word) : word));
    return phrase.replaceAll(WORD, (word) => (PATH_WORD.test(word) && !wordsOfNames.has(word) ? word : standIn(word)));
  };
  return (message: string): string => message.replaceAll(PHRASE, replace);
}
