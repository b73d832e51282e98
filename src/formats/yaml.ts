import { MAX_NESTING } from '../model/limits.ts';
import { linesFrom } from './text.ts';
import { isTree, TextTrouble, TOO_DEEP } from './tree.ts';

const CONTINUES = /^(?:\s|-(?:\s|$)|$)/;
const TOP_LEVEL = /^(?:#|---|\.\.\.|["']?[\w./-]+["']?:(?:\s|$))/;

/** YAML has no closing bracket: it ends at a line, such as a prompt, that is not YAML and has none under it. */
export function endOfYaml(text: string, start: number): number {
  let foreignLine: number | undefined;
  for (const line of linesFrom(text, start)) {
    if (/^(```|~~~)/.test(line.text)) return foreignLine ?? line.start;
    if (line.text.trim() === '') continue;
    if (CONTINUES.test(line.text)) foreignLine = undefined;
    else if (foreignLine !== undefined) return foreignLine;
    else if (!TOP_LEVEL.test(line.text)) foreignLine = line.start;
  }
  return foreignLine ?? text.length;
}

/** The parser recurses, so the depth is judged on the tokens first. */
async function checkNesting(yaml: string, offset: number): Promise<void> {
  const { Lexer, Parser } = await import('yaml');
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(yaml)) {
    Array.from(parser.next(lexeme));
    // The stack also holds the document and the scalar being read.
    if (parser.stack.length > MAX_NESTING + 2) throw new TextTrouble(TOO_DEEP, offset + parser.offset);
  }
}

/** What a cut at a line's end leaves of a reply, or of kubectl's list, whose `kind` comes last. */
function looksCutShort(value: unknown): boolean {
  if (!isTree(value)) return false;
  return value.podResources === null || value.pod_resources === null || ('items' in value && !('kind' in value));
}

export interface YamlDocument {
  value: unknown;
  offset: number;
}

/** `offset` is where `yaml` starts in the file. */
export async function parseYaml(yaml: string, offset: number): Promise<YamlDocument[]> {
  await checkNesting(yaml, offset);
  const { parseAllDocuments } = await import('yaml');
  const documents = parseAllDocuments(yaml, { prettyErrors: false, logLevel: 'silent', merge: true });
  return documents.flatMap((document) => {
    const [error] = document.errors;
    // The library's own message can quote the input, and so a secret.
    const cause = error?.code.toLowerCase().replaceAll('_', ' ');
    if (error) throw new TextTrouble(`invalid or cut-off YAML: ${cause}`, offset + error.pos[0]);
    let value: unknown;
    try {
      value = document.toJS();
    } catch {
      throw new TextTrouble('invalid YAML: an alias is unresolved or used too often', offset + document.range[0]);
    }
    if (looksCutShort(value)) throw new TextTrouble('the YAML is cut short', offset + document.range[1]);
    return value === null ? [] : [{ value, offset: offset + document.range[0] }];
  });
}
