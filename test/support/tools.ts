import { spawnSync } from 'node:child_process';

/** `npm test` needs only Node, so a test that needs more is skipped without it. CI forbids that. */
export function lacks(program: string): boolean {
  if (process.env.PODRES_NO_SKIP) return false;
  return spawnSync('/bin/sh', ['-c', 'command -v "$0"', program]).status !== 0;
}
