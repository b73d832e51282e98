import { asLines, unicodeEscape } from './terminal.ts';

/** JSON and YAML escape the low control characters by themselves, but not these. */
function escapeRest(text: string): string {
  return text.replaceAll(/[\u007f-\u009f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g, unicodeEscape);
}

export function toJson(value: unknown): string {
  return `${escapeRest(JSON.stringify(value, null, 2))}\n`;
}

export function toJsonLines(values: unknown[]): string {
  return escapeRest(asLines(values.map((value) => JSON.stringify(value))));
}

export async function toYaml(value: object): Promise<string> {
  const { Document, visit } = await import('yaml');
  // YAML does not show a cut. With a required key at the very end, the reader can tell.
  const { formatVersion, ...rest } = value as { formatVersion?: number };
  // Go reads YAML 1.1, in which an unquoted PCI address can be a number.
  const document = new Document({ ...rest, formatVersion }, { aliasDuplicateObjects: false, compat: 'yaml-1.1' });
  visit(document, {
    Scalar(_, scalar): void {
      if (typeof scalar.value === 'string' && /[^ -~]/.test(scalar.value)) scalar.type = 'QUOTE_DOUBLE';
    },
  });
  return escapeRest(document.toString({ lineWidth: 0, doubleQuotedAsJSON: true, indentSeq: false }));
}
