// The manual says what the program does.
import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { CATALOGUE, CODES, SEVERITIES } from '../src/model/catalogue.ts';
import { CAUSES, EVIDENCE_NAMES, GAP_CODES, GAP_REASONS } from '../src/model/enums.ts';
import { sampleFiles } from '../src/replay/sample-files.ts';
import { SAMPLE_CONTAINERS, SAMPLE_NODE } from '../src/replay/sample-node.ts';
import { runtimeAnswers } from '../src/replay/stand-ins.ts';
import { page } from './support/docs.ts';
import { publicInterface } from './support/interface.ts';
import { standIn } from './support/kubelet.ts';
import { ROOT, scratch, shell } from './support/podres.ts';
import { standInRuntime } from './support/runtime.ts';
import { lacks } from './support/tools.ts';

const PAGES = [
  'README.md',
  ...readdirSync(`${ROOT}/docs`, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

/** Each `$ command` of a console block with its output, and the state of the sample node that it is run on. */
function examplesIn(path: string) {
  const text = page(path);
  return [...text.matchAll(/^\$ (.*)\n((?:(?!\$ |```).*\n)*)/gm)].map(({ 1: command, 2: output, index }) => {
    const [, event] = /after its (restart|repair):\n\n```console\n$/.exec(text.slice(0, index)) ?? [];
    return { path, command, output, state: { restart: 'restarted', repair: 'repaired' }[event] ?? 'healthy' };
  });
}

async function sampleNode(state: string) {
  const files = sampleFiles(state, 'var/lib/kubelet');
  const { hostRoot } = await standIn(SAMPLE_NODE[state], { files });
  await standInRuntime(hostRoot, runtimeAnswers(SAMPLE_CONTAINERS[state]));
  return { hostRoot, files };
}

async function saveSample(state: string, name: string, cwd: string) {
  const { hostRoot } = await sampleNode(state);
  const command = `podres snapshot ${name} --host-root ${hostRoot} --with ${hostRoot}/cluster.json`;
  expect((await shell(command, { cwd, env: { PODRES_SOCKET: undefined } })).status).toBe(0);
}

/** The manual shows a terminal, where sentences are wrapped. */
const words = (text: string) => text.trim().split(/\s+/).join(' ');

describe.each(PAGES.flatMap(examplesIn))('$path', ({ command, output, state }) => {
  it.skipIf(command.includes('| jq') && lacks('jq'))(`prints what it says for: ${command}`, async () => {
    const { hostRoot, files } = await sampleNode(state);
    const cwd = scratch({ 'cluster.json': files['cluster.json'] });
    if (command.includes('before after')) {
      await saveSample('healthy', 'before', cwd);
      await saveSample('repaired', 'after', cwd);
    }
    // As on the node itself, where podres needs no flag to find it.
    const onNode = `podres() { command podres "$@" --host-root ${hostRoot}; }; `;
    const stdout = (await shell(`${onNode}(${command}) 2>&1`, { cwd, env: { PODRES_SOCKET: undefined } })).stdout
      .replaceAll(/ \\\n +/g, ' ')
      .replaceAll(` --host-root ${hostRoot}`, '');
    expect(words(stdout)).toBe(words(output));
  });
});

it('describes every code under its usual severity', () => {
  const sections = page('docs/findings.md').split(/^### /m).slice(-3);
  const documented = sections.flatMap((text, at) =>
    [...text.matchAll(/^- \*\*`([\w-]+)`/gm)].map(([, code]) => [code, SEVERITIES[2 - at]]),
  );
  expect(Object.fromEntries(documented)).toEqual(
    Object.fromEntries(CODES.map((code) => [code, CATALOGUE[code].severity])),
  );
});

it('mentions every flag', () => {
  const manual = PAGES.map(page).join('\n');
  const flags = publicInterface().flatMap((line) => /^flag \S+ (.*)/.exec(line)?.[1] ?? []);
  const isMentioned = (flag: string) =>
    flag.split(/,? /).some((name) => name.startsWith('-') && manual.includes(`\`${name}`));
  expect(flags.filter((flag) => !isMentioned(flag))).toEqual([]);
});

it.each([
  ['docs/findings.md docs/pods.md', CAUSES],
  ['docs/evidence.md', EVIDENCE_NAMES],
  ['docs/output.md', [...GAP_CODES, ...GAP_REASONS]],
])('%s explains every name of its topic', (path, names) => {
  const text = path.split(' ').map(page).join('\n');
  expect(names.filter((name) => !text.includes(`\`${name}\``))).toEqual([]);
});

const anchorOf = (heading: string) =>
  heading
    .toLowerCase()
    .replace(/[^\w -]/g, '')
    .replaceAll(' ', '-');
const anchorsIn = (path: string) => [...page(path).matchAll(/^#+ (.*)/gm)].map(([, heading]) => anchorOf(heading));

it.each(PAGES)('%s has no broken link, and the README leads to it', (path) => {
  const links = [...page(path).matchAll(/\]\((?!https:)([^)]+)/g)].map(([, link]) => link);
  const isBroken = (link: string) => {
    const [file, anchor] = link.split('#');
    const target = file ? join(dirname(path), file) : path;
    return !existsSync(join(ROOT, target)) || (anchor !== undefined && !anchorsIn(target).includes(anchor));
  };
  expect(links.filter(isBroken)).toEqual([]);
  expect(`(README.md) ${page('README.md')}`).toContain(`(${path})`);
});
