// The kubelet's policies and reservations, from its configuration file or from /configz.
import { isTree } from '../../formats/tree.ts';
import type { Config } from '../../model/schema/config.ts';
import type { EvidenceKind } from '../kind.ts';
import { DEFAULTS, layered, readConfig } from './settings.ts';

/** People paste only the lines that matter, without `kind`. */
function isConfig(document: unknown): boolean {
  if (!isTree(document)) return false;
  if (document.kind !== undefined) return document.kind === 'KubeletConfiguration';
  return isTree(document.kubeletconfig) || 'cpuManagerPolicy' in document || 'memoryManagerPolicy' in document;
}

/** /configz has the flags applied, so what it leaves out has its default. */
function parse(document: unknown): Config {
  const running = isTree(document) ? document.kubeletconfig : undefined;
  return running ? layered([DEFAULTS, readConfig(running)]) : readConfig(document);
}

export const configEvidence: EvidenceKind<Config> = {
  scope: 'node',
  recognise: isConfig,
  parse,
  merge: layered,
  forNode: (config) => config,
  select: (config) => config,
};
