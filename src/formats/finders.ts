// How each format is found inside other text, and read from there.

import { type Found, readGogo, readGomega, readPrefixedJson, readProtobufText } from './go-logs.ts';
import { endOfJson, JSON_START, parseCleanJson, parseJson, refuseFragment } from './json.ts';
import { ABRUPT_END, CUT_IN_LOG, LOG_END, LOG_START } from './object-stream.ts';
import { linesFrom } from './text.ts';
import { CRICTL_YAML, endOfYaml, endsAbruptly, parseYaml, readCrictlYaml, YAML_START } from './yaml.ts';

export interface Finder {
  /** `log`: a reply that a program printed among other lines. The others are documents. */
  format: 'log' | 'json' | 'yaml';
  /** Matches where a dump starts. No capturing groups. */
  anchor: RegExp;
  read(text: string, start: number): Found;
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

const GOGO = /\[?&PodResources\{|\[\]\*PodResources\{|&(?:ListPod|GetPod|Allocatable)ResourcesResponse\{/;
/** Upstream's labels. What follows one is a slice of pods, even an empty or a cut-off one. */
const LABELLED_SLICE = /\[(?<=(?:\.PodResources:|got (?:non-empty )?resources:) ?\[)(?!\{|\]\*)/;
const TEXT_OF_PODS =
  /\bpod_resources(?::\s?| )[{<](?=[ \t]*$| ?name: ?\\?"|\w{0,4}:?$)|\[name:\\?"(?=[^"\n]{1,254}"\s+namespace:)/;
const TEXT_OF_POD = /\bname:\\?"(?=[^"\n]{1,254}"\s+namespace:\\?"[^"\n]{1,64}"\s+containers:)/;
const GOMEGA = /<(?:\[\])?\*?\w+\.(?:PodResources|(?:ListPod|GetPod|Allocatable)ResourcesResponse) \|/;
const GRPCURL_ERROR = /^(?:ERROR:\s+Code:|Failed to dial target host|Error invoking method)/;
const LOGGED_JSON =
  /\{(?="pod_?[rR]esources":)|\[(?=\{"name":"[^"\n]{1,253}","namespace":"[^"\n]{1,63}","containers":)/;

/** Where two match at one place, the first wins. */
export const FINDERS: Finder[] = [
  { format: 'log', anchor: DESCRIPTION, read: passOverDescription },
  { format: 'log', anchor: LOG_START, read: passOverContainerLog },
  { format: 'log', anchor: GOGO, read: readGogo },
  { format: 'log', anchor: TEXT_OF_PODS, read: readProtobufText },
  { format: 'log', anchor: TEXT_OF_POD, read: readProtobufText },
  { format: 'log', anchor: /\bdevices:\s?[{<](?=\s*resource_name: ?\\?")/, read: readProtobufText },
  { format: 'log', anchor: LABELLED_SLICE, read: readGogo },
  { format: 'log', anchor: GOMEGA, read: readGomega },
  { format: 'json', anchor: GRPCURL_ERROR, read: readGrpcurlError },
  { format: 'json', anchor: JSON_START, read: readJsonDocument },
  { format: 'log', anchor: LOGGED_JSON, read: readJson },
  { format: 'log', anchor: /\{(?=\n.{0,300}"pod_?[rR]esources":)/, read: readPrefixedJson },
  { format: 'yaml', anchor: YAML_START, read: readYaml },
  { format: 'yaml', anchor: CRICTL_YAML, read: readCrictlYaml },
];
