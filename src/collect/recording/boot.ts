import { readFileSync } from 'node:fs';
import { uptime } from 'node:os';
import type { Boot } from '../../model/clock.ts';

/** Of the machine that podres runs on, which through kubectl is not the node. Null where there is no /proc. */
export function ownBoot(): Boot | null {
  try {
    return { id: plainBootId(readFileSync('/proc/sys/kernel/random/boot_id', 'utf8')), uptimeMs: uptime() * 1000 };
  } catch {
    return null;
  }
}

/** As a file name has it. */
export function plainBootId(text: string): string {
  return text.replaceAll(/[^0-9a-z]/g, '');
}
