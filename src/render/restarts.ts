// Whether the kubelets restarted between the two sides of a diff, in words.
import { counted } from '../model/phrases.ts';
import type { Report } from '../model/schema/report.ts';

type Restart = Pick<Report, 'kubeletRestarted' | 'rebooted'>;

export function restartSentence({ kubeletRestarted, rebooted }: Restart): string {
  if (rebooted) return 'The node rebooted.';
  if (kubeletRestarted) return 'The kubelet restarted.';
  return kubeletRestarted === false ? 'The kubelet did not restart.' : 'Whether the kubelet restarted is unknown.';
}

export function restartsSentence(nodes: Restart[]): string {
  const count = (key: keyof Restart, value: boolean | null): number =>
    nodes.filter((node) => node[key] === value).length;
  const unknown = count('kubeletRestarted', null);
  if (unknown === nodes.length) return 'Whether the kubelets restarted is unknown.';
  const restarts = `${counted(count('kubeletRestarted', true), 'kubelet')} restarted`;
  return `${restarts}, ${counted(count('rebooted', true), 'node')} rebooted${unknown > 0 ? `; unknown for ${unknown}` : ''}.`;
}
