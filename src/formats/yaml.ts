import { CORE_SCHEMA, loadAll, mergeTag, YAMLException } from 'js-yaml';
import { MAX_NESTING } from '../model/limits.ts';
import { linesFrom } from './text.ts';
import { checkEscapes, isTree, TextTrouble, TOO_DEEP } from './tree.ts';

const CONTINUES = /^(?:\s|-(?:\s|$)|$)/;
const TOP_LEVEL = /^(?:#|---|\.\.\.|["']?[\w./-]+["']?:(?:\s|$))/;

/** YAML has no closing bracket: it ends at a line, such as a prompt, that is not YAML and has none under it. */
export function endOfYaml(text: string, start: number): number {
  let foreignLine: number | undefined;
  for (const line of linesFrom(text, start)) {
    if (/^(```|~~~|==== START logs)/.test(line.text)) return foreignLine ?? line.start;
    if (line.text.trim() === '') continue;
    if (CONTINUES.test(line.text)) foreignLine = undefined;
    else if (foreignLine !== undefined) return foreignLine;
    else if (!TOP_LEVEL.test(line.text)) foreignLine = line.start;
  }
  return foreignLine ?? text.length;
}

/** What a cut at a line's end leaves of a reply, or of kubectl's list, whose `kind` comes last. */
function looksCutShort(value: unknown): boolean {
  if (!isTree(value)) return false;
  return value.podResources === null || value.pod_resources === null || ('items' in value && !('kind' in value));
}

/** kubectl writes none, and each one can multiply the size of what is read. */
const MOST_ALIASES = 12;

const CURLY_QUOTED = /(?<=[:,[-] |\[)(?:[“„]([^“”\\\n]*)[”“]|‘([^‘’\\\n]*)’)(?= *(?:[,\]}#]|$))/g;

/** An editor or a chat curls quotes, and YAML would take them for a part of the value. */
function withStraightQuotes(yaml: string): string {
  if (!/[“„‘]/.test(yaml)) return yaml;
  return yaml.replaceAll(/^[^"'\n]+$/gm, (line) => line.replaceAll(CURLY_QUOTED, '"$1$2"'));
}

/** The documents of `yaml`, which starts at `offset` in the file. */
export function parseYaml(yaml: string, offset: number): unknown[] {
  checkEscapes(yaml, offset);
  let documents: unknown[];
  try {
    // The library counts the innermost scalar as a level too.
    documents = loadAll(withStraightQuotes(yaml), {
      schema: CORE_SCHEMA.withTags(mergeTag),
      maxDepth: MAX_NESTING + 1,
      maxAliases: MOST_ALIASES,
    });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // The message, and what follows a quote, colon or "!" in the reason, come from the input and could be a secret.
    const cause = error.reason.includes('maxDepth')
      ? TOO_DEEP
      : `invalid or cut-off YAML: ${error.reason.replace(/ ?["':!].*/s, '')}`;
    throw new TextTrouble(cause, offset + (error.mark?.position ?? 0));
  }
  if (documents.some(looksCutShort)) throw new TextTrouble('the YAML is cut short', offset + yaml.length);
  return documents.filter((document) => document !== null);
}
