/** A command line that a POSIX shell splits into exactly these words. */
export function commandLine(words: string[]): string {
  return words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ');
}
