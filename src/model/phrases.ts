// Helpers for messages: lists, sentences, shell quoting and suggestions for a typo.
import { distance } from 'fastest-levenshtein';

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** The first few items, and how many more there are. */
export function someOf(items: string[], most = 8, separator = ', '): string {
  if (items.length <= most) return items.join(separator);
  return `${items.slice(0, most).join(separator)} +${items.length - most} more`;
}

export function asSentence(text: string): string {
  return `${text.charAt(0).toUpperCase()}${text.slice(1).replace(/\.$/, '')}.`;
}

/** Turns a sentence into a clause that can follow a colon. */
export function asClause(sentence: string): string {
  return sentence.charAt(0).toLowerCase() + sentence.slice(1).replace(/\.$/, '');
}

/** `a, b and c`. */
export function allOf(items: string[]): string {
  return items.length > 1 ? `${items.slice(0, -1).join(', ')} and ${items.at(-1)}` : items.join();
}

/** Quotes an argument of a command that podres suggests. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** The few candidates that `word` could be a typo for, likeliest first. `spellingOf` gives the part to compare. */
export function nearest(
  word: string,
  candidates: readonly string[],
  spellingOf: (text: string) => string = String,
): string[] {
  const wanted = word.toLowerCase();
  const allowed = Math.max(2, Math.floor(wanted.length / 3));
  return candidates
    .map((candidate) => {
      const spelling = spellingOf(candidate).toLowerCase();
      const edits = distance(wanted, spelling);
      return { candidate, edits, contains: spelling.includes(wanted) };
    })
    .filter(({ edits, contains }) => contains || (edits <= allowed && edits < wanted.length))
    .sort((a, b) => Number(b.contains) - Number(a.contains) || a.edits - b.edits)
    .slice(0, 3)
    .map(({ candidate }) => candidate);
}
