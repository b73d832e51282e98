// The kubelet's List reply. It is the source itself, so it is asked first and never comes through --with alone.
import type { KnownPod } from '../../model/identity.ts';
import { normalisePods } from '../../model/normalise.ts';
import type { Pod } from '../../model/schema/list.ts';
import { selectPods } from '../../model/select.ts';
import type { EvidenceKind } from '../kind.ts';

export const listEvidence: EvidenceKind<Pod[]> = {
  scope: 'node',
  merge: (values: Pod[][]) => normalisePods(values.flat()),
  forNode: (pods: Pod[]) => pods,
  select: selectPods,
  identities: (pods: Pod[]): KnownPod[] => pods.filter(({ uid }) => uid !== null),
};
