// Writes JSON, JSON Lines and YAML that are safe to print in a terminal.

import { dump } from 'js-yaml';
import { asLines, unicodeEscape } from './terminal.ts';

/** JSON and YAML escape the low control characters by themselves, but not these. */
function escapeRest(text: string): string {
  // Far quicker than the pattern, on megabytes of ASCII.
  if (Buffer.byteLength(text) === text.length && !text.includes('\u007f')) return text;
  return text.replaceAll(/[\u007f-\u009f\u2028\u2029\p{Bidi_Control}]/gu, unicodeEscape);
}

export function toJson(value: unknown): string {
  return `${escapeRest(JSON.stringify(value, null, 2))}\n`;
}

export function toJsonLines(values: unknown[]): string {
  return escapeRest(asLines(values.map((value) => JSON.stringify(value))));
}

/** Go reads YAML 1.1, in which a PCI address can be a number. The library quotes such strings. */
export function toYaml(value: object): string {
  // Truncated YAML is still valid. A required key at the very end lets podres detect that.
  const { formatVersion, ...rest } = value as { formatVersion?: number };
  // An escape means something only between double quotes. Go also reads 0X1F, 0B1 and 1_0E3 as numbers.
  const forceQuotes = /[^ -~]|\\|"[-+]?(?:0[XBO][\w]+|0[xbo][\da-fA-F]*_\w*|\d[\d.]*_[\d_.eE+-]*)"/.test(
    JSON.stringify(value),
  );
  const options = { lineWidth: -1, noRefs: true, seqNoIndent: true, quoteStyle: 'double', forceQuotes } as const;
  return escapeRest(dump({ ...rest, formatVersion }, options));
}
