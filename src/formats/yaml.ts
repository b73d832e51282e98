// YAML inside other text: where it begins and ends, and whether it looks whole.
import { CORE_SCHEMA, loadAll, mergeTag, YAMLException } from 'js-yaml';
import { MAX_NESTING } from '../model/limits.ts';
import { linesFrom } from './text.ts';
import { checkEscapes, isTree, TextTrouble, TOO_DEEP } from './tree.ts';

/** The first key of any document that podres reads. */
export const YAML_START =
  /^(?:- +|-\n +)?["']?(?:kind|apiVersion|items|metadata|allocatable|pod_?[rR]esources|name|namespace|containers|devices|cpu_?[iI]ds|memory|Checksum|Data|checksum|policyName|(?:cpu|memory|topology)ManagerPolicy|kubeletconfig|address|featureGates)["']?:(?=\s|$)/;
const CONTINUES = /^(?:\s|-(?:\s|$)|$)/;
const TOP_LEVEL = /^(?:#|---|\.\.\.|["']?[\w./-]+["']?:(?:\s|$))/;

/** YAML has no closing bracket: it ends at a line, such as a prompt, that is not YAML and has no indented line under it. */
export function endOfYaml(text: string, start: number): number {
  let foreignLine: number | undefined;
  for (const line of linesFrom(text, start)) {
    if (/^(```|~~~|==== START logs|[{[]$|\[?\{"(?:apiVersion|kind)")/.test(line.text)) return foreignLine ?? line.start;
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

/** For YAML at the end of a file. Programs end each line, and a key with a value. A list's `kind` follows its items. */
export function endsAbruptly(yaml: string): boolean {
  const tail = yaml.slice(-300);
  return /[^\n]$|:\n$/.test(tail.replace(/\n +$/, '\n')) && !/^kind: \w*List\n?(?![\s\S]*^items:)/m.test(tail);
}

/** Parsing takes 20 times the size in memory. API objects as kubectl prints them are parsed a part at a time. */
const LARGEST_OBJECTS = 8 * 1024 * 1024;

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
  if (yaml.length > LARGEST_OBJECTS && /^(?:- )?apiVersion:/m.test(yaml))
    throw new TextTrouble('it is too large to read as YAML: save it with `kubectl get -o json`', offset);
  let documents: unknown[];
  try {
    // The library counts the innermost scalar as a level too.
    const limits = { maxDepth: MAX_NESTING + 1, maxAliases: MOST_ALIASES };
    documents = loadAll(withStraightQuotes(yaml), { schema: CORE_SCHEMA.withTags(mergeTag), ...limits });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // The message, and what follows a quote, colon or "!" in the reason, come from the input and could be a secret.
    const cause = `invalid or cut-off YAML: ${error.reason.replace(/ ?["':!].*/s, '')}`;
    throw new TextTrouble(error.reason.includes('maxDepth') ? TOO_DEEP : cause, offset + (error.mark?.position ?? 0));
  }
  if (documents.some(looksCutShort)) throw new TextTrouble('the YAML is cut short', offset + yaml.length);
  return documents.filter((document) => document !== null);
}

/** `crictl inspect` sorts the keys, and `--quiet` leaves `info` out. */
export const CRICTL_YAML = /^(?:- )?(?:info:\n|status:\n(?= +annotations:))/;

/** Older versions print one container after another, with no `---` between them. */
export function readCrictlYaml(text: string, start: number): { documents: unknown[]; end: number } {
  const end = endOfYaml(text, start);
  const yaml = text.slice(start, end);
  let offset = start;
  const documents = yaml.split(yaml.startsWith('status') ? /^(?=status:$)/m : /^(?=info:$)/m).flatMap((piece) => {
    offset += piece.length;
    return parseYaml(piece, offset - piece.length);
  });
  return { documents, end };
}
