// One pass over a text, collecting every dump in it and passing over prompts, fences and log lines.

import { FINDERS, type Finder } from '../../formats/finders.ts';
import { apiInLabel } from '../../formats/logs/api-label.ts';
import { endOfLine, lineCounter } from '../../formats/text.ts';
import { TextTrouble } from '../../formats/tree.ts';
import { Trouble } from '../../model/trouble.ts';
import { readDocument } from './document.ts';
import type { Dump } from './dump.ts';

const LONGEST_LABEL = 2000;
const MOST_DUMPS = 200_000;

/** A dump, and where it stands in the text. */
export interface PlacedDump {
  dump: Dump;
  format: Finder['format'];
  start: number;
  end: number;
  /** Whether nothing in it marks where the reply begins, or where it ends. */
  isOpen: { start: boolean; end: boolean };
}

export interface Scan {
  text: string;
  placed: PlacedDump[];
  /** The first document that failed. In a log it is noise; anywhere else it counts. */
  damaged: Dump | null;
  /** The line of the first document that is about something else. */
  unrelatedLine: number | null;
}

interface Scanning extends Scan {
  lineAt(offset: number): number;
  /** Where the last dump ended. */
  labelStart: number;
}

const CLOSED = { start: false, end: false };

/** A log labels a dump on its own line, grpcurl and a shell prompt on the lines above. */
function labelBefore({ text, labelStart }: Scanning, start: number, format: Finder['format']): string {
  const before = text.slice(Math.max(labelStart, start - LONGEST_LABEL), start);
  const ownLine = before.slice(before.lastIndexOf('\n') + 1);
  return format === 'log' && ownLine.trim() !== '' ? ownLine : before;
}

/** The line of a JSON log is a document about something else, and can have a reply inside. */
function resumeAfterUnrelated({ text }: Scanning, start: number, end: number): number {
  const document = text.slice(start + 1, end);
  const inside = document.includes('\n') ? -1 : document.search(IN_LOGS);
  return inside < 0 ? end : start + 1 + inside;
}

/** Gives the offset at which to go on, or null if nothing could be read here. */
function readAt(scan: Scanning, { format, read }: Finder, start: number): number | null {
  const label = apiInLabel(labelBefore(scan, start, format));
  const line = scan.lineAt(start);
  const known = scan.placed.length;
  try {
    const { documents, end, api, isOpen = CLOSED } = read(scan.text, start);
    for (const value of documents) {
      const unknownFields = new Set<string>();
      const contents = readDocument(value, unknownFields);
      for (const content of contents)
        scan.placed.push({ format, start, end, isOpen, dump: { ...content, api: api ?? label, line, unknownFields } });
      if (contents.length === 0) scan.unrelatedLine ??= line;
    }
    if (scan.placed.length === known && format === 'yaml') return null;
    scan.labelStart = scan.placed.length === known && format === 'json' ? resumeAfterUnrelated(scan, start, end) : end;
    return scan.labelStart;
  } catch (error) {
    if (!(error instanceof Trouble)) throw error;
    const offset = error instanceof TextTrouble ? error.offset : start;
    const trouble = new Trouble(`line ${scan.lineAt(offset)}: ${error.message}`, error.advice);
    const api = format === 'log' ? label : null;
    const dump: Dump = { kind: 'broken', trouble, api, line, unknownFields: new Set() };
    // The pods inside a broken dump are no dumps of their own.
    const end = endOfLine(scan.text, offset);
    if (format === 'log') scan.placed.push({ format, start, end, isOpen: { start: true, end: true }, dump });
    else scan.damaged ??= dump;
    return format === 'yaml' ? null : end;
  }
}

function anchorsOf(finders: Finder[]): RegExp {
  return new RegExp(finders.map(({ anchor }) => `(${anchor.source})`).join('|'), 'gm');
}

const LOG_FINDERS = FINDERS.filter(({ format }) => format === 'log');
const IN_LOGS = anchorsOf(LOG_FINDERS);
const ANYWHERE = anchorsOf(FINDERS);

export function scanText(text: string): Scan {
  const scan: Scanning = {
    text,
    placed: [],
    damaged: null,
    unrelatedLine: null,
    lineAt: lineCounter(text),
    labelStart: 0,
  };
  let finders = FINDERS;
  let anchors = ANYWHERE;
  for (let at = 0; at < text.length; ) {
    anchors.lastIndex = at;
    const match = anchors.exec(text);
    const finder = finders.find((_, index) => match?.[index + 1] !== undefined);
    if (!match || !finder) break;
    const end = readAt(scan, finder, match.index);
    at = Math.max(end ?? 0, match.index + 1);
    if (scan.placed.length > MOST_DUMPS) {
      throw new Trouble('it has more than the limit of 200,000 dumps', 'Keep the part of it that you need.');
    }
    // After one failed document only a log can still be read, and a log is no place to try YAML line by line.
    if (end === null || scan.damaged) [finders, anchors] = [LOG_FINDERS, IN_LOGS];
  }
  return scan;
}
