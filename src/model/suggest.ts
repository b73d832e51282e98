import { distance } from 'fastest-levenshtein';

/** The few candidates that `word` could be a slip for, likeliest first. `spellingOf` gives the part to compare. */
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
