import { gunzipIfNeeded } from '../../formats/read-bytes.ts';
import { toCleanText } from '../../formats/text.ts';
import { Trouble } from '../../model/trouble.ts';
import type { Dump } from './dump.ts';
import { isRawReply, readRawReply } from './raw-reply.ts';
import { findDumps } from './scan.ts';

/** Everything that a file holds, whatever its format. Never empty. */
export async function readDumps(fileBytes: Buffer): Promise<Dump[]> {
  const bytes = await gunzipIfNeeded(fileBytes);
  if (bytes.length === 0) {
    throw new Trouble(
      'it has 0 bytes: the capture failed',
      'A node without pods would have given {}. Capture it again, and look at what that command prints on stderr.',
    );
  }
  if (!isRawReply(bytes)) return findDumps(toCleanText(bytes));
  const unknownFields = new Set<string>();
  return [{ ...readRawReply(bytes, unknownFields), api: null, line: null, unknownFields }];
}
