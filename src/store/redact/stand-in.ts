// Names are replaced word by word, so one that begins or ends with another still does, and a UUID is still a UUID.
import { createHmac } from 'node:crypto';

export type Replace = (text: string) => string;

/** An HMAC has a byte for every second character of the longest. */
export const WORD = /[a-z0-9]{1,64}|[^\0-\x7f]+/gi;

/** A word's shape is the first of these that it has. */
const SHAPES = [
  { pattern: /^\d{1,3}$/, alphabet: '0123456789' },
  { pattern: /^[0-9a-f]{2,}$/, alphabet: '0123456789abcdef' },
  { pattern: /^[a-z]+$/, alphabet: 'abcdefghijklmnopqrstuvwxyz' },
  { pattern: /^[a-z0-9]+$/, alphabet: 'abcdefghijklmnopqrstuvwxyz0123456789' },
];
const ROUNDS = 8;

function alphabetOf(word: string): string | undefined {
  return SHAPES.find(({ pattern }) => pattern.test(word))?.alphabet;
}

/** A Feistel network, since a hash that is cut to the length of `07` would give two nodes one name. */
function permuted(word: string, alphabet: string, key: string): string {
  let places = [...word].map((character) => alphabet.indexOf(character));
  for (let round = 0; round < ROUNDS; round++) {
    const moves = (index: number): boolean => index % 2 === round % 2;
    const others = places.map((place, index) => (moves(index) ? '' : place));
    const shifts = createHmac('sha256', key).update(`${round} ${alphabet} ${others}`).digest();
    places = places.map(
      (place, index) => (moves(index) ? place + shifts.readUInt8(index >> 1) : place) % alphabet.length,
    );
  }
  return places.map((place) => alphabet[place]).join('');
}

function wordStandIn(word: string, key: string): string {
  // It tells nothing, and `xkqpa-0` and `xkqpa-1` still read as replicas.
  if (/^\d$/.test(word)) return word;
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
  const known = new Map<string, string>();
  return (name: string): string =>
    name.replaceAll(WORD, (word) => {
      const standIn = known.get(word) ?? wordStandIn(word, key);
      known.set(word, standIn);
      return standIn;
    });
}
