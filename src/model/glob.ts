type Token = '*' | ((character: string) => boolean);

function inClass(members: string, character: string): boolean {
  return [...members.matchAll(/(.)(?:-(.))?/gsu)].some(
    ([, first = '', last = first]) => character >= first && character <= last,
  );
}

function tokenOf([text, negation, members]: RegExpMatchArray): Token {
  if (text === '*') return '*';
  if (text === '?') return (): boolean => true;
  if (members !== undefined) return (character: string): boolean => inClass(members, character) === !negation;
  return (character: string): boolean => character === text;
}

/**
 * `*`, `?` and `[a-z]`. Unlike in a path glob, `*` also matches a slash, so that `*gpu` finds `nvidia.com/gpu`.
 * No regular expression: a glob can come from a saved file, and must not backtrack for ever.
 */
export function globMatcher(glob: string): (text: string) => boolean {
  const tokens = [...glob.matchAll(/\[([!^])?([^[\]]+)\]|./gs)].map(tokenOf);
  return (text: string): boolean => {
    let next = 0;
    let afterStar: { next: number; at: number } | undefined;
    for (let at = 0; at < text.length; ) {
      const token = tokens[next];
      if (token === '*') {
        afterStar = { next: ++next, at };
      } else if (token?.(text.charAt(at))) {
        next++;
        at++;
      } else if (afterStar) {
        next = afterStar.next;
        at = ++afterStar.at;
      } else {
        return false;
      }
    }
    return tokens.slice(next).every((token) => token === '*');
  };
}
