import { execFileSync } from 'node:child_process';
import { readdirSync, symlinkSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { jsonIn, runIn } from '../../support/in-process.ts';
import { deviceCheckpoint } from '../../support/nodes.ts';
import { podresJson, scratch } from '../../support/podres.ts';
import { lacks } from '../../support/tools.ts';
import { reply, tarOf } from './support.ts';

const link = (linkname: string) => ({ type: 'symlink', linkname });
const names = (list) => list.map(({ node }) => node);
const TWO = await tarOf({ 'd/a.json': reply('x'), 'd/b.json': reply('x', 'y') });

it.skipIf(lacks('tar'))('reads what tar packs, with long names, and unpacks nothing', async () => {
  const long = 'n'.repeat(200);
  const cwd = scratch({ [`d/${long}.json`]: reply('x', 'y'), 'd/b.json': reply('x') });
  execFileSync('tar', ['czf', 'd.tgz', 'd'], { cwd });
  const { status, findings } = await podresJson(['check', 'd.tgz'], { cwd, env: { TMPDIR: cwd } });
  expect([status, names(findings), readdirSync(cwd)]).toEqual([1, [long], ['d', 'd.tgz']]);
});

it.each([
  ['inside a file', TWO.subarray(0, 1600)],
  ['between two files', TWO.subarray(0, 1024)],
  ['in its gzip data', gzipSync(TWO).subarray(0, -12)],
])('refuses an archive that is cut %s', async (_, cut) => {
  expect(await runIn(scratch({ cut }), 'list cut')).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringMatching(/^podres: cut: .*cut short/),
  });
});

it.skipIf(lacks('tar')).each(['--label=backup', '--format=v7', '--format=pax', '--listed-incremental=state'])(
  'reads every node of what tar %s packs, and refuses it as evidence',
  async (flag) => {
    const cwd = scratch({ 'd/a.json': reply('x', 'y'), 'd/b.json': reply('x') });
    execFileSync('tar', [flag, '-cf', 'd.tar', 'd'], { cwd });
    expect(await jsonIn(cwd, 'list d.tar')).toEqual(await jsonIn(cwd, 'list d'));
    expect((await runIn(cwd, 'list d/a.json --with d.tar')).stderr).toContain('it is a tar archive');
  },
);

it("gives zlib's own words for damaged gzip data", async () => {
  const packed = gzipSync(TWO);
  const cwd = scratch({ cut: packed.subarray(0, -12), sum: Buffer.from(packed).fill(0, packed.length - 8) });
  expect((await runIn(cwd, 'list cut')).stderr).toContain('unexpected end of file');
  expect((await runIn(cwd, 'list sum')).stderr).toContain('incorrect data check');
});

it.each(['record', 'record/n1'])('does not take the entries in %s for nodes', async (folder) => {
  const entry = gzipSync(JSON.stringify(reply('x')));
  const entries = ['00', '05'].map((second) => [`${folder}/20260301T1000${second}.000Z.podres.json.gz`, entry]);
  const result = await runIn(scratch({ t: await tarOf(Object.fromEntries(entries)) }), 'check t');
  expect(result).toMatchObject({ status: 2, stdout: '', stderr: expect.stringMatching(/a recording .*tar -xf/s) });
});

it('looks into a folder once, however many links lead back to it', async () => {
  const loops = ['.', '..'].flatMap((target, at) =>
    Array.from({ length: 60 }, (_, index) => [`f/x/link-${at}-${index}`, link(target)]),
  );
  const t = await tarOf({ ...Object.fromEntries(loops), 'f/y/nodes/a/podresources.json': reply('x') });
  expect(names((await jsonIn(scratch({ t }), 'list t')).items)).toEqual(['a']);
});

it('refuses a name that leads out', async () => {
  const cwd = scratch({ t: await tarOf({ 'a.json': reply('x'), '../b.json': reply('x') }) });
  expect(await runIn(cwd, 'list t')).toMatchObject({ status: 2, stderr: expect.stringContaining('leads out') });
});

it('takes the hard links in it, and passes over what macOS adds', async () => {
  const files = {
    '._d': 'x',
    'd/._a.json': 'x',
    'd/a.json': reply('x'),
    'd/b.json': { type: 'link', linkname: 'd/a.json' },
  };
  const { items, stderr } = await jsonIn(scratch({ t: await tarOf(files) }), 'list t');
  expect([names(items), stderr]).toEqual([['a', 'b'], '']);
});

describe.each(['directory', 'archive'])('a link in a %s', (form) => {
  async function listed(files: object, linksAt: (cwd: string) => Record<string, string>) {
    const inside = Object.entries(files).map(([name, content]) => [`d/${name}`, content]);
    const cwd = scratch({ 'outside/podresources.json': reply('secret'), ...Object.fromEntries(inside) });
    const links = Object.entries(linksAt(cwd));
    for (const [name, target] of links) symlinkSync(target, `${cwd}/d/${name}`);
    const packed = [...inside, ...links.map(([name, target]) => [`d/${name}`, link(target)])];
    const archive = scratch({ d: await tarOf(Object.fromEntries(packed)) });
    return jsonIn(form === 'archive' ? archive : cwd, 'list d');
  }

  it('is followed inside, and nowhere else', async () => {
    const result = await listed({ 'a.json': reply('x') }, (cwd) => ({
      'b.json': 'a.json',
      'up.json': '../outside/podresources.json',
      'absolute.json': `${cwd}/outside/podresources.json`,
      'loop.json': 'loop.json',
      'over.json': '../a.json',
      folder: '../outside',
    }));
    expect([names(result.items), names(result.failures)]).toEqual([
      ['a', 'b'],
      ['absolute', 'loop', 'over', 'up'],
    ]);
    expect(result.stderr).toMatch(/Passed over.*folder/);
    expect(JSON.stringify(result)).not.toContain('secret');
  });

  it("starts at the node's root if it is absolute", async () => {
    const files = {
      'var/lib/x': '',
      'data/device-plugins/kubelet_internal_checkpoint': deviceCheckpoint({ u: ['G0'] }),
    };
    expect((await listed(files, () => ({ 'var/lib/kubelet': '/data' }))).pods).toMatchObject([{ uid: 'u' }]);
  });
});
