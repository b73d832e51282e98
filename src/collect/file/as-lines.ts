// Evidence that is no document, such as a log. It is read line by line, and has no size limit.
import { EVIDENCE } from '../../evidence/table.ts';
import { DESCRIPTION } from '../../formats/finders.ts';
import { linesOf, type Peeked } from '../../formats/streams.ts';
import { toCleanText } from '../../formats/text.ts';
import { EVIDENCE_NAMES } from '../../model/evidence.ts';
import type { Dump } from './dump.ts';
import { scanText } from './scan.ts';

export const HEAD_BYTES = 1024 * 1024;

/** The first line of any document of several lines, even one that podres does not know. */
const OPENING = new RegExp(`^[{[]$|^apiVersion:|${DESCRIPTION.source}`, 'm');

/** Whole lines only: the last line of a head may be a document that the head cuts short. */
function textOf(head: Buffer): string {
  const text = toCleanText(head.subarray(0, HEAD_BYTES));
  return head.length < HEAD_BYTES ? text : text.slice(0, text.lastIndexOf('\n') + 1);
}

/** The text before the first document, whole or not, and the evidence in the text. */
function surveyOf(text: string): { lead: string; evidence: Dump[] } {
  const { placed, damaged } = scanText(text);
  const dumps = placed.map(({ dump }) => dump);
  const line = Math.min(dumps[0]?.line ?? Infinity, damaged?.line ?? Infinity);
  const [above = ''] = text.split(OPENING, 1);
  const lead = above.split('\n').slice(0, line - 1);
  return { lead: lead.join('\n'), evidence: dumps.filter(({ kind }) => kind === 'evidence') };
}

/** Null, with nothing more of the stream read, unless a kind recognises its head. */
export async function readAsLines(peeked: Peeked): Promise<Dump[] | null> {
  const head = textOf(peeked.head);
  for (const name of EVIDENCE_NAMES) {
    const { lines } = EVIDENCE[name];
    if (!lines?.recognise(head)) continue;
    // A pod's status can quote the log, so only what stands before the first document tells.
    const { lead, evidence } = surveyOf(head);
    if (!lines.recognise(lead)) continue;
    const evidenceValue = { name, value: await lines.parse(linesOf(peeked)) };
    return [{ kind: 'evidence', evidenceValue, api: null, line: 1, unknownFields: new Set() }, ...evidence];
  }
  return null;
}
