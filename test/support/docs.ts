import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './podres.ts';

export function page(path: string): string {
  return readFileSync(join(ROOT, path), 'utf8');
}

export function codeBlocks(path: string, language: string): string[] {
  return [...page(path).matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms'))].map(([, code]) => code);
}
