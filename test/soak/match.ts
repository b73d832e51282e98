// Whether a finding and a harm are about the same thing.
import type { Finding } from '../../src/model/schema/report.ts';
import type { Explained } from './account.ts';
import type { Harm } from './harms.ts';

const OF_DEVICES: Harm['kind'][] = ['unhealthy', 'plugin-down'];

/** A code that is not here may be about any harm of the pod that it names. */
const KINDS_OF_CODE: Record<string, Harm['kind'][]> = {
  'admission-failed': ['ended'],
  'pod-stopped': ['ended'],
  'start-blocked': ['blocked'],
  'release-blocked': ['unreleased'],
  'orphan-container': ['orphan', 'lost'],
  'checkpoint-invalid': ['checkpoint'],
  'unhealthy-devices': OF_DEVICES,
  'allocatable-changed': OF_DEVICES,
  'device-not-allocatable': OF_DEVICES,
  'device-not-offered': OF_DEVICES,
};

export function isAlarm({ severity }: Finding): boolean {
  return severity !== 'note';
}

export function isTrue(finding: Finding, harms: Harm[]): boolean {
  return harms.some((harm) => isAbout(finding, harm));
}

export function isNamed(harm: Harm, alarms: Finding[]): boolean {
  return alarms.some((finding) => {
    if (harm.kind === 'double') return finding.code === 'double-allocation' && isAbout(finding, harm);
    // One conflict stands for the loss of each of its holders.
    const isOfConflict = finding.code === 'double-allocation' && harm.pods.some((pod) => podsOf(finding).includes(pod));
    return isAbout(finding, harm) || (isOfConflict && harm.kind !== 'ended' && isSameResource(finding, harm));
  });
}

/** Those of the harms that it is about, and of whatever else had happened to their pods. */
export function trueCauses(finding: Finding, harms: Explained[]): string[] {
  const about = harms.filter((harm) => isAbout(finding, harm));
  const pods = about.flatMap((harm) => harm.pods);
  return [
    ...new Set(
      [...about, ...harms.filter((harm) => harm.pods.some((pod) => pods.includes(pod)))].flatMap(
        ({ causes }) => causes,
      ),
    ),
  ];
}

function isAbout(finding: Finding, harm: Harm): boolean {
  if (KINDS_OF_CODE[finding.code]?.includes(harm.kind) === false || !isSameResource(finding, harm)) return false;
  if (harm.pods.length === 0) return finding.code in KINDS_OF_CODE;
  if (finding.code === 'double-allocation' && finding.resource !== 'cpu') {
    return harm.kind === 'double' && podsOf(finding).every((pod) => harm.pods.includes(pod));
  }
  return (finding.code === 'double-allocation' ? podsOf(finding) : [finding.pod ?? '']).some((pod) =>
    harm.pods.includes(pod),
  );
}

function isSameResource({ resource }: Finding, harm: Harm): boolean {
  // Only the lab has several resources behind NVIDIA's one variable and one kind of device node.
  const family = (name: string) => (/nvidia|example.com\/gpu/.test(name) ? 'nvidia' : name);
  return resource === null || harm.resource === null || family(resource) === family(harm.resource);
}

function podsOf({ pod, otherHolders }: Finding): string[] {
  return [pod, ...otherHolders.map((holder) => holder.pod)].filter((name) => name !== null);
}
