import { gunzipIfNeeded } from '../../formats/read-bytes.ts';
import { peekBytes } from '../../formats/streams.ts';
import { toCleanText } from '../../formats/text.ts';
import { Trouble } from '../../model/trouble.ts';
import { readAsLines } from './as-lines.ts';
import { completeDocuments } from './completeness.ts';
import type { Dump } from './dump.ts';
import { foreignBytes, foreignText, UnrelatedDocument, WHAT_IS_READ } from './foreign.ts';
import { isRawReply, readRawReply } from './raw-reply.ts';
import { type Scan, scanText } from './scan.ts';

function nothingFound({ text, unrelatedLine }: Scan): Trouble {
  if (text.trim() === '') return new Trouble('it has only white space', WHAT_IS_READ);
  const foreign = foreignText(text);
  if (foreign) return foreign;
  if (unrelatedLine !== null) return new UnrelatedDocument(unrelatedLine);
  return new Trouble('no line of it begins a dump that podres knows', WHAT_IS_READ);
}

async function findDumps(bytes: Buffer): Promise<Dump[]> {
  const scan = scanText(toCleanText(bytes));
  const { placed, damaged } = scan;
  const isLog = placed.some(({ format, dump }) => format === 'log' && dump.kind !== 'broken');
  if (damaged && !isLog) {
    // It comes last, so that it is the one taken unless an earlier, whole dump is picked.
    const whole = placed.filter(({ dump }) => dump.kind !== 'broken');
    return [...completeDocuments(scan, whole), damaged];
  }
  const kept = placed.filter(({ format, dump }) => !isLog || format === 'log' || dump.kind !== 'empty');
  const dumps = kept.length > 0 ? completeDocuments(scan, kept) : await readAsLines(peekBytes(bytes));
  if (dumps) return dumps;
  throw nothingFound(scan);
}

/** Everything that a file holds, whatever its format. Never empty. */
export async function readDumps(fileBytes: Buffer): Promise<Dump[]> {
  const bytes = await gunzipIfNeeded(fileBytes);
  if (bytes.length === 0) {
    throw new Trouble(
      'it has 0 bytes: the capture failed',
      'A node without pods would have given {}. Capture it again, and look at what that command prints on stderr.',
    );
  }
  const foreign = foreignBytes(bytes);
  if (foreign) throw foreign;
  if (!isRawReply(bytes)) return findDumps(bytes);
  const unknownFields = new Set<string>();
  return [{ ...readRawReply(bytes, unknownFields), api: null, line: null, unknownFields }];
}
