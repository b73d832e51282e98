// The sections of docs/findings.md, from the catalogue. `npm run format` writes them, and a test holds the page to them.
import { readFileSync, writeFileSync } from 'node:fs';
import { CATALOGUE, CODES, type Code } from '../src/model/catalogue.ts';

const PAGE = 'docs/findings.md';
const MARK = '<!-- The rest of this page is made from src/model/catalogue.ts. -->';

const COMMANDS = {
  check: '`check`',
  diff: '`diff` and `watch`',
  both: '`check`, `diff` and `watch`',
  watch: '`watch`',
};

function sectionOf(code: Code): string {
  const { severity, meaning, remedy, in: where } = CATALOGUE[code];
  return `## ${code}\n\nA ${severity} of ${COMMANDS[where]}. ${meaning}\n\n${remedy}\n`;
}

export function findingsPage(current: string): string {
  return [`${current.split(MARK)[0]}${MARK}\n`, ...CODES.map(sectionOf)].join('\n');
}

if (process.argv[1]?.endsWith('findings-page.ts')) writeFileSync(PAGE, findingsPage(readFileSync(PAGE, 'utf8')));
