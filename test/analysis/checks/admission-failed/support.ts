// A pod `new` that the kubelet has refused, and the reasons that it gives.
import { check, withPodList } from '../../../support/analysis.ts';
import { guaranteed } from '../../../support/machines.ts';
import { GPU } from '../../../support/nodes.ts';

export const saying = (rejection: string) => ({ reason: 'UnexpectedAdmissionError', rejection });
export const gpuCount = (count: number, resource = GPU) => ({ requests: [{ resource, count }] });

export function refused(snapshot, said, ...containers) {
  const others = snapshot.pods.map(({ name }) => guaranteed(name, []));
  const failed = guaranteed('new', containers, { phase: 'Failed', ...said });
  return check(withPodList(snapshot, [...others, failed])).findings.find(({ code }) => code === 'admission-failed');
}
