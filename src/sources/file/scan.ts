// One pass over a text, collecting every dump in it and passing over prompts, fences and log lines.

import { FINDERS, type Finder } from '../../formats/finders.ts';
import { apiInLabel } from '../../formats/logs/api-label.ts';
import { endOfLine, lineCounter } from '../../formats/text.ts';
import { TextTrouble } from '../../formats/tree.ts';
import { Trouble } from '../../model/trouble.ts';
import { readDocument } from './document.ts';
import type { Dump } from './dump.ts';

const LONGEST_LABEL = 2000;

/** `{}` is a whole reply, but in a long text it is far more likely something else. */
const MOST_TEXT_AROUND_EMPTY_REPLY = 2000;

const WHAT_IS_READ =
  'podres reads its snapshots, List, Get and allocatable replies (JSON, YAML, protobuf, Go logs), pod lists and ' +
  "the kubelet's checkpoints.";

interface Scan {
  text: string;
  lineAt(offset: number): number;
  /** Where the last dump ended. */
  labelStart: number;
  dumps: { dump: Dump; format: Finder['format'] }[];
  /** Documents that failed. In a log they are noise; anywhere else they count. */
  damaged: Dump[];
  unrelated: Trouble[];
}

/** A log labels a dump on its own line, grpcurl and a shell prompt on the lines above. */
function labelBefore({ text, labelStart }: Scan, start: number, format: Finder['format']): string {
  const before = text.slice(Math.max(labelStart, start - LONGEST_LABEL), start);
  const ownLine = before.slice(before.lastIndexOf('\n') + 1);
  return format === 'log' && ownLine.trim() !== '' ? ownLine : before;
}

/** Gives the offset at which to go on, or null if nothing could be read here. */
function readAt(scan: Scan, { format, read }: Finder, start: number): number | null {
  const label = apiInLabel(labelBefore(scan, start, format));
  const line = scan.lineAt(start);
  const known = scan.dumps.length;
  try {
    const { documents, end, api } = read(scan.text, start);
    for (const value of documents) {
      const unknownFields = new Set<string>();
      const contents = readDocument(value, unknownFields);
      for (const content of contents)
        scan.dumps.push({ format, dump: { ...content, api: api ?? label, line, unknownFields } });
      if (contents.length === 0)
        scan.unrelated.push(new Trouble(`line ${line}: this document is not about a kubelet's pods`, WHAT_IS_READ));
    }
    scan.labelStart = end;
    return format === 'yaml' && scan.dumps.length === known ? null : end;
  } catch (error) {
    if (!(error instanceof Trouble)) throw error;
    const offset = error instanceof TextTrouble ? error.offset : start;
    const trouble = new Trouble(`line ${scan.lineAt(offset)}: ${error.message}`, error.advice);
    const dump: Dump = {
      kind: 'broken',
      trouble,
      api: format === 'log' ? label : null,
      line,
      unknownFields: new Set(),
    };
    if (format === 'log') scan.dumps.push({ format, dump });
    else scan.damaged.push(dump);
    // The pods inside a broken dump are no dumps of their own.
    return format === 'yaml' ? null : endOfLine(scan.text, offset);
  }
}

function anchorsOf(finders: Finder[]): RegExp {
  return new RegExp(finders.map(({ anchor }) => `(${anchor.source})`).join('|'), 'gm');
}

function scanText(text: string): Scan {
  const scan: Scan = { text, lineAt: lineCounter(text), labelStart: 0, dumps: [], damaged: [], unrelated: [] };
  let finders = FINDERS;
  let anchors = anchorsOf(finders);
  for (let at = 0; at < text.length; ) {
    anchors.lastIndex = at;
    const match = anchors.exec(text);
    const finder = finders.find((_, index) => match?.[index + 1] !== undefined);
    if (!match || !finder) break;
    const end = readAt(scan, finder, match.index);
    at = Math.max(end ?? 0, match.index + 1);
    // After one failed document only a log can still be read, and a log is no place to try YAML line by line.
    if (finders === FINDERS && (end === null || scan.damaged.length > 0)) {
      finders = FINDERS.filter(({ format }) => format === 'log');
      anchors = anchorsOf(finders);
    }
  }
  return scan;
}

export function findDumps(text: string): Dump[] {
  const { dumps, damaged, unrelated } = scanText(text);
  const isLog = dumps.some(({ format, dump }) => format === 'log' && dump.kind !== 'broken');
  // It comes last, so that it is the one taken unless an earlier, whole dump is picked.
  if (damaged[0] && !isLog) return [...dumps.flatMap(({ dump }) => (dump.kind === 'broken' ? [] : dump)), damaged[0]];
  const trustsEmpty = !isLog && (dumps.length > 1 || text.trim().length <= MOST_TEXT_AROUND_EMPTY_REPLY);
  const kept = dumps
    .filter(({ format, dump }) => format === 'log' || dump.kind !== 'empty' || (trustsEmpty && unrelated.length === 0))
    .map(({ dump }) => dump);
  if (kept.length > 0) return kept;
  const cause = text.trim() === '' ? 'it has only white space' : 'no line of it begins a dump that podres knows';
  throw unrelated[0] ?? new Trouble(cause, WHAT_IS_READ);
}

/** The text before the first document, whole or not, and the evidence in the text. */
export function surveyOf(text: string): { lead: string; evidence: Dump[] } {
  const { dumps, damaged } = scanText(text);
  const line = Math.min(dumps[0]?.dump.line ?? Infinity, damaged[0]?.line ?? Infinity);
  return {
    lead: text
      .split('\n')
      .slice(0, line - 1)
      .join('\n'),
    evidence: dumps.flatMap(({ dump }) => (dump.kind === 'evidence' ? dump : [])),
  };
}
