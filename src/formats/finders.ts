// How each format is found inside other text, and read from there.
import type { Api } from '../model/snapshot.ts';
import { apiInLabel, blockAt, parseGogo, parseGomega, parseProtobufText } from './go-logs.ts';
import { endOfJson, JSON_START, parseCleanJson, parseJson, parseJsonText, refuseFragment } from './json.ts';
import { ABRUPT_END, CUT_IN_LOG, LOG_END, LOG_START } from './object-stream.ts';
import { linesFrom } from './text.ts';
import { TextTrouble } from './tree.ts';
import { CRICTL_YAML, endOfYaml, endsAbruptly, parseYaml, readCrictlYaml, YAML_START } from './yaml.ts';

interface Found {
  documents: unknown[];
  end: number;
  /** Set where the dump itself shows it. */
  api?: Api | null;
  /** Whether nothing marks where the reply begins, or where it ends. By default both are marked. */
  isOpen?: { start: boolean; end: boolean };
}

export interface Finder {
  /** `log`: a reply that a program printed among other lines. The others are documents. */
  format: 'log' | 'json' | 'yaml';
  /** Matches where a dump starts. No capturing groups. */
  anchor: RegExp;
  read(text: string, start: number): Found;
}

function readGogo(text: string, start: number): Found {
  const { value, end } = parseGogo(text, start);
  // Every field is always printed, and only v1 has CpuIds.
  const dump = text.slice(start, end);
  const shape = dump.includes(',CpuIds:') ? 'v1' : 'v1alpha1';
  const api = dump.includes('&ContainerResources{') ? shape : null;
  // One pod may be out of a slice, and `[]` the start of one.
  return { documents: [value], end, api, isOpen: { start: dump.startsWith('&Pod'), end: /^(&Pod|\[\]$)/.test(dump) } };
}

function readProtobufText(text: string, start: number): Found {
  const { value, end } = parseProtobufText(text, start);
  if (text[start] === '[') return { documents: [value], end };
  return { documents: [value], end, isOpen: { start: text[start - 1] !== '"', end: text[end] !== '"' } };
}

function readGomega(text: string, start: number): Found {
  const parsed = parseGomega(text, start);
  if (!parsed) return { documents: [], end: start + 1 };
  const header = text.slice(start, text.indexOf('|', start));
  return { documents: [parsed.value], end: parsed.end, api: apiInLabel(header) };
}

function readJson(text: string, start: number): Found {
  const end = endOfJson(text, start);
  return { documents: [parseJson(text, start, end)], end };
}

function readJsonDocument(text: string, start: number): Found {
  const whole = start === 0 ? parseCleanJson(text) : null;
  if (whole) return { documents: [whole], end: text.trimEnd().length };
  const found = readJson(text, start);
  refuseFragment(text, found.end);
  return found;
}

function readPrefixedJson(text: string, start: number): Found {
  const block = blockAt(text, start);
  const lines = ['{'];
  for (const line of block.lines) {
    lines.push(line.text);
    if (line.text.search(/\S/) > block.indent || line.text.trim() === '') continue;
    try {
      return { documents: [parseJsonText(lines.join('\n'))], end: line.end };
    } catch (error) {
      throw error instanceof TextTrouble ? new TextTrouble(error.message, line.end) : error;
    }
  }
  throw new TextTrouble('the JSON is cut short', text.length);
}

function readYaml(text: string, start: number): Found {
  const end = endOfYaml(text, start);
  const isOpen = { start: !/^["']?pod_?[rR]esources/.test(text.slice(start, start + 20)), end: true };
  const yaml = text.slice(start, end);
  const abrupt = end === text.length && endsAbruptly(yaml) ? [ABRUPT_END] : [];
  return { documents: [...parseYaml(yaml, start), ...abrupt], end, isOpen };
}

export const DESCRIPTION = /^Name: +\S+\n(?:Namespace|Roles):/;

/** `kubectl describe` prints annotations, and the JSON in one is no dump. */
function passOverDescription(text: string, start: number): Found {
  for (const line of linesFrom(text, start)) {
    if (!/^(?:\s|$|[A-Z][\w -]*:)/.test(line.text)) return { documents: [], end: line.start };
  }
  return { documents: [], end: text.length };
}

function passOverContainerLog(text: string, start: number): Found {
  const ending = new RegExp(LOG_END, 'g');
  ending.lastIndex = start;
  return ending.test(text) ? { documents: [], end: ending.lastIndex } : { documents: [CUT_IN_LOG], end: text.length };
}

function readGrpcurlError(text: string, start: number): Found {
  const [error = ''] = /^(?:ERROR:\s+Code:.*\s+Message:)?.*/.exec(text.slice(start, start + 1000)) ?? [];
  return { documents: [{ code: null, message: error.replaceAll(/\s+/g, ' ') }], end: start + error.length };
}

/** Where two match at one place, the first wins. */
export const FINDERS: Finder[] = [
  { format: 'log', anchor: DESCRIPTION, read: passOverDescription },
  { format: 'log', anchor: LOG_START, read: passOverContainerLog },
  {
    format: 'log',
    anchor: /\[?&PodResources\{|\[\]\*PodResources\{|&(?:ListPod|GetPod|Allocatable)ResourcesResponse\{/,
    read: readGogo,
  },
  {
    format: 'log',
    anchor:
      /\bpod_resources(?::\s?| )[{<](?=[ \t]*$| ?name: ?\\?"|\w{0,4}:?$)|\[name:\\?"(?=[^"\n]{1,254}"\s+namespace:)/,
    read: readProtobufText,
  },
  {
    format: 'log',
    anchor:
      /\bname:\\?"(?=[^"\n]{1,254}"\s+namespace:\\?"[^"\n]{1,64}"\s+containers:)|\bdevices:\s?[{<](?=\s*resource_name: ?\\?")/,
    read: readProtobufText,
  },
  // Upstream's labels: whatever follows one is a slice of pods, if only an empty or a cut-off one.
  { format: 'log', anchor: /\[(?<=(?:\.PodResources:|got (?:non-empty )?resources:) ?\[)(?!\{|\]\*)/, read: readGogo },
  {
    format: 'log',
    anchor: /<(?:\[\])?\*?\w+\.(?:PodResources|(?:ListPod|GetPod|Allocatable)ResourcesResponse) \|/,
    read: readGomega,
  },
  {
    format: 'json',
    anchor: /^(?:ERROR:\s+Code:|Failed to dial target host|Error invoking method)/,
    read: readGrpcurlError,
  },
  { format: 'json', anchor: JSON_START, read: readJsonDocument },
  {
    format: 'log',
    anchor: /\{(?="pod_?[rR]esources":)|\[(?=\{"name":"[^"\n]{1,253}","namespace":"[^"\n]{1,63}","containers":)/,
    read: readJson,
  },
  { format: 'log', anchor: /\{(?=\n.{0,300}"pod_?[rR]esources":)/, read: readPrefixedJson },
  { format: 'yaml', anchor: YAML_START, read: readYaml },
  { format: 'yaml', anchor: CRICTL_YAML, read: readCrictlYaml },
];
