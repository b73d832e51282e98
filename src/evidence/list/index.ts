// The kubelet's List reply. It is the source itself, so it is asked first and never comes through --with alone.
import * as v from 'valibot';
import { holdingsOf } from '../../model/holding.ts';
import type { KnownPod } from '../../model/identity.ts';
import { normalisePods } from '../../model/normalise.ts';
import { selectPods } from '../../model/select.ts';
import type { Pod } from '../../model/snapshot.ts';
import type { Asking, EvidenceKind } from '../kind.ts';
import { podSchema } from './schema.ts';

export const listEvidence: EvidenceKind<Pod[]> = {
  title: 'List',
  scope: 'node',
  schema: v.array(podSchema),
  merge: (values: Pod[][]) => normalisePods(values.flat()),
  forNode: (pods: Pod[]) => pods,
  select: selectPods,
  identities: (pods: Pod[]): KnownPod[] => pods.filter(({ uid }) => uid !== null),
  holdings: (pods: Pod[]) => pods.flatMap(holdingsOf),
  remedy: ({ way }: Asking) => (way === 'file' ? 'podres check' : 'journalctl -u kubelet'),
};
