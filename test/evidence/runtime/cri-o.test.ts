// Three containers of a real CRI-O 1.36.3 under kubelet 1.36.2, which has forgotten `first` and given its devices to `second`.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { decodeReply } from '../../../src/formats/wire/cri.ts';
import { jsonIn, runIn } from '../../support/in-process.ts';
import { podresJson } from '../../support/podres.ts';
import { recordedNode, recording } from '../../support/runtime.ts';

const SAVED = 'v1-list.bin --with v1-allocatable.bin --with kubelet_internal_checkpoint';
const SECRET = 'made-up-secret';
const SHARED = ['0000:19:00.0', '0000:3b:02.0', '0000:3b:0a.0', 'Dev-1'];

const bytes = (file: string) => readFileSync(recording('cri-o', file));
const sharedIn = ({ findings }) =>
  findings.flatMap(({ code, ids }) => (code === 'double-allocation' ? ids : [])).sort();

it.each([
  ["crictl 1.36's JSON", bytes('inspect-1.36.json').toString()],
  ["crictl 1.26's YAML, which has no --- between containers", bytes('inspect-1.26.yaml').toString()],
  ['a YAML list, as crictl 1.36 prints', stringify(JSON.parse(bytes('inspect-1.36.json').toString()))],
])('finds the shared devices in %s, and keeps no secret', async (_, input) => {
  expect(input).toContain(SECRET);
  const report = await jsonIn('runtime/cri-o', `check ${SAVED} --with -`, input);
  const snapshot = await jsonIn('runtime/cri-o', `list ${SAVED} --with -`, input);
  expect(sharedIn(report)).toEqual(SHARED);
  expect(snapshot.evidence.runtime).toMatchObject({ name: 'cri-o', containers: { length: 3 } });
  expect(JSON.stringify([report, snapshot])).not.toContain(SECRET);
});

it('repeats no secret of damaged YAML', async () => {
  const input = bytes('inspect-1.26.yaml')
    .toString()
    .replace(new RegExp(`- \\S*${SECRET}`), `- [${SECRET}`);
  const { status, stderr } = await runIn('runtime/cri-o', `check ${SAVED} --with -`, input);
  expect([status, stderr]).toEqual([2, expect.stringContaining('YAML')]);
  expect(stderr).not.toContain(SECRET);
});

it.each(['ps.json', 'pods.json', 'inspectp.json'])('names the right command for %s', async (file) => {
  const { status, stderr } = await runIn('runtime/cri-o', `check ${SAVED} --with ${file}`);
  expect([status, stderr]).toEqual([2, expect.stringContaining('crictl inspect $(')]);
});

it("finds them in CRI-O's own bytes", async () => {
  const statusFile = (id: string) => `status-${id.slice(0, 12)}.bin`;
  const files = readdirSync(recording('cri-o', ''));
  const listed = decodeReply('ListContainers', bytes('cri-containers.bin')).containers;
  const { flags } = await recordedNode('cri-o', (path, { containerId }) => {
    if (path.endsWith('Status')) return bytes(statusFile(containerId));
    if (path.endsWith('Sandbox')) return bytes('cri-sandboxes.bin');
    return { containers: listed.filter(({ id }) => files.includes(statusFile(id))) };
  });
  const report = await podresJson(['check', '--wait', '0', ...flags]);
  expect(sharedIn(report)).toEqual(SHARED);
  expect(JSON.stringify(report)).not.toContain(SECRET);
});
