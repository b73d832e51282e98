// The codes of docs/findings.md, from the catalogue. `npm run format` writes them, and a test holds the page to them.
import { readFileSync, writeFileSync } from 'node:fs';
import { CATALOGUE, CODES, type Code, REPLACE_FORGOTTEN, SEVERITIES, type Severity } from '../src/model/catalogue.ts';

const PAGE = 'docs/findings.md';
const MARK = '<!-- The rest of this page is made from src/model/catalogue.ts. -->';

const HEADINGS = { fault: 'Faults', warning: 'Warnings', note: 'Notes' };

function entryOf(code: Code): string {
  const { meaning, remedy, in: where } = CATALOGUE[code];
  const advice = remedy.replace(REPLACE_FORGOTTEN, '[Replace the forgotten pods](#forgotten-pods).');
  return `- **\`${code}\`**${where === 'both' ? '' : ` (\`${where}\`)`}: ${meaning}\n  ${advice}\n`;
}

function sectionOf(severity: Severity): string {
  const codes = CODES.filter((code) => CATALOGUE[code].severity === severity);
  return `### ${HEADINGS[severity]}\n\n${codes.map(entryOf).join('')}`;
}

export function findingsPage(current: string): string {
  return [`${current.split(MARK)[0]}${MARK}\n`, ...SEVERITIES.toReversed().map(sectionOf)].join('\n');
}

if (process.argv[1]?.endsWith('findings-page.ts')) writeFileSync(PAGE, findingsPage(readFileSync(PAGE, 'utf8')));
