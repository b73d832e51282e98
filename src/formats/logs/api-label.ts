import type { Api } from '../../model/snapshot.ts';

/** `v1PodResources.`, `expected v1alpha pod resources`, `v1.PodResourcesLister/List`, `api="v1alpha1"`. */
const LABEL =
  /(?<![a-z0-9])v1(alpha1?)?(?=[ .]?(?:list ?|get)?pod ?resources|\W{0,4}$)|\b(?:api|version)[=:] ?"?v1(alpha1?)?\b(?!\.\d)/gi;

/** The API version named last in the text before a dump. */
export function apiInLabel(text: string): Api | null {
  if (!text.toLowerCase().includes('v1')) return null;
  const match = [...text.matchAll(LABEL)].at(-1);
  if (!match) return null;
  return match[1] || match[2] ? 'v1alpha1' : 'v1';
}
