import { basename } from 'node:path';
import { readHealthCheckpoint } from '../../evidence/checkpoints.ts';
import { CHECKPOINT_NAMES } from '../../model/checkpoint.ts';
import type { Dump } from './dump.ts';

/** Without a driver the health checkpoint is `{}`, which only its name tells from an empty reply. */
export function asNamed(path: string, dumps: Dump[]): Dump[] {
  if (basename(path) !== CHECKPOINT_NAMES.health) return dumps;
  const evidenceValue = { name: 'checkpoints' as const, value: [readHealthCheckpoint({})] };
  return dumps.map((dump) => (dump.kind === 'empty' ? { ...dump, kind: 'evidence', evidenceValue } : dump));
}
