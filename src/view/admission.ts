// How a starting kubelet admits the pods that it had, by its version.
import { releaseOf } from './kubelet.ts';

/** By minor version, the first patch that wants a healthy device at admission. It came with 1.28 and was backported. */
const FIRST_STRICT_PATCH: Record<number, number> = { 25: 10, 26: 5, 27: 2 };

/** That patch and the next ones refuse running containers too. */
const HARSH_PATCHES = 3;

export type AdmissionBehaviour = 'lenient' | 'strict' | 'harsh';

export function admissionBehaviourOf(version: string | null): AdmissionBehaviour {
  const release = releaseOf(version);
  if (!release || release.minor >= 28) return 'strict';
  const sinceFirst = release.patch - (FIRST_STRICT_PATCH[release.minor] ?? Number.POSITIVE_INFINITY);
  if (sinceFirst < 0) return 'lenient';
  return sinceFirst < HARSH_PATCHES ? 'harsh' : 'strict';
}

/** By minor version, the first patch that looks at every attempt of a container (kubernetes/kubernetes#135485). */
const FIRST_THOROUGH_PATCH: Record<number, number> = { 34: 7, 35: 4 };

/** Whether it can take a container that has restarted for a dead one. */
export function overlooksRestarted(version: string | null): boolean {
  const release = releaseOf(version);
  return (
    !release ||
    (release.minor < 36 && release.patch < (FIRST_THOROUGH_PATCH[release.minor] ?? Number.POSITIVE_INFINITY))
  );
}
