// A large file of API objects. Only the fields in use are kept, as they arrive, so it has no size limit.
import { type EvidenceValue, mergeEvidence } from '../../evidence/table.ts';
import { documentsOf, isKubernetesJson } from '../../formats/json-stream.ts';
import type { Peeked } from '../../formats/streams.ts';
import { HEAD_BYTES } from './as-lines.ts';
import { readDocument } from './document.ts';
import type { Dump } from './dump.ts';
import { UnrelatedDocument } from './foreign.ts';

export function isLargeFileOfObjects({ head }: Peeked): boolean {
  return head.length >= HEAD_BYTES && isKubernetesJson(head);
}

/** One dump for each kind of evidence. Never empty. */
export async function streamedObjects(peeked: Peeked): Promise<Dump[]> {
  const place = { api: null, line: null, unknownFields: new Set<string>() };
  const evidenceValues: EvidenceValue[] = [];
  const dumps: Dump[] = [];
  for await (const document of documentsOf(peeked)) {
    for (const content of readDocument(document, place.unknownFields)) {
      if (content.kind === 'evidence') evidenceValues.push(content.evidenceValue);
      else dumps.push({ ...content, ...place });
    }
  }
  for (const evidenceValue of mergeEvidence(evidenceValues)) dumps.push({ kind: 'evidence', evidenceValue, ...place });
  if (dumps.length === 0) throw new UnrelatedDocument(1);
  return dumps;
}
