// Pins the output. Each file of transcripts/ has commands with what they print: `npm run transcripts` renews that.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, it, vi } from 'vitest';
import { CODES } from '../src/model/catalogue.ts';
import { GAP_CODES } from '../src/model/enums.ts';
import { jsonIn, runIn } from './support/in-process.ts';
import { standIn } from './support/kubelet.ts';
import { ROOT } from './support/podres.ts';

const FOLDER = `${ROOT}/test/transcripts`;
const FILES = readdirSync(FOLDER);
const NOW = Date.parse('2027-01-01T00:00:00Z');

const commandsIn = (file: string) => [...readFileSync(`${FOLDER}/${file}`, 'utf8').matchAll(/^(\S+)\$ podres (.*)$/gm)];

/** The codes that scripts get, which the text need not show. */
async function codesOf(folder: string, command: string) {
  if (/ -o /.test(command)) return { findings: [], gaps: [] };
  const isWatch = command.startsWith('watch');
  const { stdout } = await runIn(folder, `${command} -o ${isWatch ? 'jsonl' : 'json'}`, '', NOW);
  const document = JSON.parse(isWatch ? `{"findings":[${stdout.trim().split('\n')}]}` : stdout || '{}');
  const codes = (items = []) => [
    ...new Set(items.map(({ code, evidence }) => (evidence ? `${code}:${evidence}` : code))),
  ];
  return { findings: codes(document.findings), gaps: codes(document.gaps) };
}

/** `wait` needs a live node, so the snapshot after its `--socket` is served by a stand-in kubelet. */
async function served(folder: string, command: string) {
  const [, file] = /^wait.* --socket (\S+)/.exec(command) ?? [];
  if (!file) return command;
  const { socket } = await standIn(await jsonIn(folder, `list ${file}`));
  return command.replace(file, socket);
}

async function transcriptOf([line, folder, typed]: string[]) {
  const command = await served(folder, typed);
  const { status, stdout, stderr } = await runIn(folder, command, '', NOW);
  const codes = Object.entries(await codesOf(folder, command)).filter(([, all]) => all.length > 0);
  const facts = [`status ${status}`, ...codes.map(([name, all]) => `${name} ${all.join(' ')}`)];
  return `${line}\n${stdout.replace(/^Timed out after \S+/, 'Timed out after 0s')}${stderr.replaceAll(/^(?=.)/gm, 'stderr: ')}[${facts.join('; ')}]\n`;
}

it.each(FILES)('prints what %s says', async (file) => {
  vi.stubEnv('TZ', 'UTC');
  const transcripts = [];
  for (const command of commandsIn(file)) transcripts.push(await transcriptOf(command));
  vi.unstubAllEnvs();
  await expect(transcripts.join('\n')).toMatchFileSnapshot(`${FOLDER}/${file}`);
});

it('has every code of a finding and of a gap', () => {
  const facts = FILES.flatMap((file) => readFileSync(`${FOLDER}/${file}`, 'utf8').match(/^\[status .*/gm) ?? []);
  const shown = new Set(facts.join(' ').split(/[^\w-]/));
  expect([...CODES, ...GAP_CODES].filter((code) => !shown.has(code))).toEqual([]);
});
