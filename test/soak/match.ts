// Whether a finding and a harm are about the same thing.
import { workloadOf } from './actions.ts';
import { HARDWARE, type Harm } from './harms.ts';
import type { Finding } from './saved.ts';

const ENDED: Harm['kind'][] = ['rejected', 'stopped'];
const FORGOTTEN: Harm['kind'][] = ['lost', 'moved'];
const NOT_OFFERED: Harm['kind'][] = ['unhealthy', 'plugin-down'];

/** An alarm with any other code is false. */
const KINDS_OF_CODE: Record<string, Harm['kind'][]> = {
  'admission-failed': ['rejected'],
  'pod-stopped': ENDED,
  'pod-removed': ENDED,
  'pod-recreated': ENDED,
  'allocation-released': ENDED,
  'allocation-lost': FORGOTTEN,
  'allocation-changed': FORGOTTEN,
  'request-unmet': FORGOTTEN,
  'pinning-not-applied': [...FORGOTTEN, 'on-pinned-cpu'],
  'checkpoint-mismatch': FORGOTTEN,
  'unrecorded-device': [...FORGOTTEN, 'orphan'],
  'device-missing': FORGOTTEN,
  unaccounted: FORGOTTEN,
  'double-allocation': ['double'],
  'orphan-container': ['orphan'],
  'start-blocked': ['blocked'],
  'release-blocked': ['unreleased'],
  'checkpoint-invalid': ['checkpoint'],
  'unhealthy-devices': NOT_OFFERED,
  'allocatable-changed': NOT_OFFERED,
  'device-not-allocatable': NOT_OFFERED,
  'device-not-offered': NOT_OFFERED,
  'plugin-failing': ['plugin-down'],
};

/** These can rest on what the runtime shows, where the lab's NVIDIA resources all look alike. */
const BY_RUNTIME = ['unrecorded-device', 'double-allocation', 'device-missing'];
const KNOWN_IDS = Object.values(HARDWARE).flatMap(({ devices }) => Object.keys(devices));

export function isAlarm({ severity }: Finding): boolean {
  return severity === 'warning' || severity === 'fault';
}

export function isTrue(finding: Finding, harms: Harm[]): boolean {
  return harms.some((harm) => isAbout(finding, harm));
}

export function isNamed(harm: Harm & { isReplacement?: boolean }, alarms: Finding[]): boolean {
  return alarms.some((finding) => {
    if (isAbout(finding, harm)) return true;
    if (harm.isReplacement)
      return isOfKind(finding, harm) && workloadOf(finding.pod ?? '') === workloadOf(harm.pods[0] ?? '');
    // One conflict stands for the loss of each of its holders.
    const isConflict = finding.code === 'double-allocation' && FORGOTTEN.includes(harm.kind);
    return isConflict && isSameResource(finding, harm) && holdersOf(finding).some((holder) => isOfPod(holder, harm));
  });
}

export function isAbout(finding: Finding, harm: Harm): boolean {
  if (!isOfKind(finding, harm) || !isSameResource(finding, harm) || !hasSameIds(finding, harm)) return false;
  if (harm.pods.length === 0) return true;
  if (finding.code !== 'double-allocation' && finding.code !== 'pinning-not-applied') return isOfPod(finding, harm);
  const isHarmed = (holder: Holder) => isOfPod(holder, harm);
  return harm.kind === 'double' ? holdersOf(finding).every(isHarmed) : holdersOf(finding).some(isHarmed);
}

type Holder = Finding['otherHolders'][number];

export function isOfPod({ pod, uid }: Holder, { pods, uids }: Harm): boolean {
  return uid !== null && uids.length > 0 ? uids.includes(uid) : pods.includes(pod ?? '');
}

function isOfKind({ code, resource }: Finding, { kind }: Harm): boolean {
  // Two containers are on one CPU only because the kubelet has lost or moved the pinning of one.
  if (code === 'double-allocation' && resource === 'cpu') return FORGOTTEN.includes(kind);
  return KINDS_OF_CODE[code]?.includes(kind) ?? false;
}

function isSameResource({ code, resource }: Finding, harm: Harm): boolean {
  const family = (name: string) =>
    BY_RUNTIME.includes(code) && /nvidia|example.com\/gpu/.test(name) ? 'nvidia' : name;
  return resource === null || harm.resource === null || family(resource) === family(harm.resource);
}

/** podres may know a device only by its node in /dev. */
function hasSameIds({ ids, previousIds }: Finding, harm: Harm): boolean {
  const named = [...ids, ...previousIds].filter((id) => KNOWN_IDS.includes(id));
  return named.length === 0 || harm.ids.length === 0 || named.some((id) => harm.ids.includes(id));
}

function holdersOf(finding: Finding): Holder[] {
  return [finding, ...finding.otherHolders];
}
