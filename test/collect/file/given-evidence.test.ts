// What `--with` reads.
import { utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { freshEvidence } from '../../../src/collect/file/given-evidence.ts';
import { dumpsOfStream } from '../../../src/collect/file/read.ts';
import { deviceCheckpoint, node, pod } from '../../support/nodes.ts';
import { scratch } from '../../support/podres.ts';

const NODE = node([pod('app')]);
const podObject = (name: string, status: object = { phase: 'Running' }) => ({
  kind: 'Pod',
  metadata: { name, namespace: 'ns', uid: name },
  spec: { nodeName: 'n0', containers: [{ name: 'main' }] },
  status,
});
const [APP, REFUSED] = [
  podObject('app'),
  podObject('refused', { phase: 'Failed', reason: 'UnexpectedAdmissionError' }),
];
const listOf = (...items: object[]) => ({ kind: 'List', items });
const withStdin = (input = '') => ({ stdin: () => Readable.from([Buffer.from(input)]) });
const namesIn = async (evidence) => (await evidence(NODE)).podList.map(({ name }) => name);

describe('a pod list in pieces is one list', () => {
  const files = {
    row: `${JSON.stringify(REFUSED)}\n${JSON.stringify(APP)}`,
    'd/a': listOf(REFUSED),
    'd/b': listOf(APP),
  };

  it.each([[['row']], [['d/a', 'd/b']], [['d']]])('from %j', async (names) => {
    const cwd = scratch(files);
    const paths = names.map((name) => join(cwd, name));
    expect(await namesIn(await freshEvidence(paths, 'node', withStdin()))).toEqual(['app', 'refused']);
  });
});

it.each([
  [{ 'd/a': listOf(APP), 'd/notes': 'Dear all' }, /d\/notes: no line of it/],
  [{ 'd/a': listOf(APP), 'd/more/b': listOf(REFUSED) }, /d\/more is not a regular file/],
  [{ 'd/.keep': '' }, /has no files/],
])('passes over nothing in a directory', async (files, message) => {
  await expect(freshEvidence([join(scratch(files), 'd')], 'node', withStdin())).rejects.toThrow(message);
});

it('reads again only a file whose size or time has changed, and stdin once', async () => {
  const path = join(scratch(), 'pods');
  const save = (content: string, time: number) => {
    writeFileSync(path, content);
    utimesSync(path, time, time);
  };
  save(JSON.stringify(podObject('one')), 1);
  const evidence = await freshEvidence([path, '-'], 'node', withStdin(JSON.stringify(APP)));
  save(JSON.stringify(podObject('two')), 1);
  expect(await namesIn(evidence)).toEqual(['app', 'one']);
  utimesSync(path, 2, 2);
  expect(await namesIn(evidence)).toEqual(['app', 'two']);
  save('{"kind":', 3);
  expect(await namesIn(evidence)).toEqual(['app', 'two']);
});

describe("the kubelet's log", () => {
  const START =
    'Dec 25 10:00:00 n0 kubelet[7]: I1225 10:00:00.000000       7 server.go:529] "Kubelet version" kubeletVersion="v1.34.3"\n';
  const OTHER = `Dec 25 09:00:00 n0 kubelet[7]: ${'x'.repeat(4000)}\n`;
  const LOG = [{ name: 'log', value: { starts: [expect.objectContaining({ version: 'v1.34.3' })] } }];
  const evidenceValuesIn = async (...chunks: (string | Buffer)[]) =>
    (
      await dumpsOfStream(
        Readable.from(chunks.map((chunk) => (Buffer.isBuffer(chunk) ? chunk : Buffer.from(chunk)))),
        'evidence',
      )
    ).map(({ evidenceValue }) => evidenceValue);

  it.each([
    ['as it is', Buffer.from(OTHER + START)],
    ['gzipped', gzipSync(OTHER + START)],
    ['in UTF-16 with CRLF', Buffer.from(`\ufeff${(OTHER + START).replaceAll('\n', '\r\n')}`, 'utf16le')],
    ['in colour', Buffer.from(START.replace('"Kubelet', '"\x1b[1mKubelet\x1b[0m'))],
  ])('is read %s, wherever its chunks end', async (_, bytes) => {
    expect(await evidenceValuesIn(...[...bytes].map((byte) => Buffer.of(byte)))).toEqual(LOG);
  });

  it('may be larger than any other file, and have a line as long', async () => {
    const endless = Array(4200).fill(Buffer.alloc(65_536, 'x'));
    expect(await evidenceValuesIn(OTHER, ...endless, `\n${START}`)).toEqual(LOG);
  });

  it('is an error if its gzip is cut short', async () => {
    const bytes = gzipSync(OTHER.repeat(1000) + START);
    await expect(evidenceValuesIn(bytes.subarray(0, -20))).rejects.toThrow('gzip data is cut short');
  });

  it('can have a checkpoint pasted below it', async () => {
    const evidenceValues = await evidenceValuesIn(START, JSON.stringify(deviceCheckpoint({ u1: ['G0'] })));
    expect(evidenceValues.map(({ name }) => name)).toEqual(['log', 'checkpoints']);
  });

  it.each([
    ['a description', `Name:       app\nNamespace:  ns\nMessage:    ${START}`, /kubectl describe/],
    ['an unknown document', JSON.stringify({ kind: 'Lease', message: START }, null, 2), /not about a kubelet's pods/],
    [
      'a journal in json-pretty',
      `{\n\t"__REALTIME_TIMESTAMP" : "1",\n\t"MESSAGE" : ${JSON.stringify(START)}\n}\n`,
      /on several lines/,
    ],
    ['an archive', `${'kubelet.log'.padEnd(257, '\0')}ustar\0${START}`, /a tar archive/],
  ])('is not %s that has a line of it', async (_, text, message) => {
    await expect(evidenceValuesIn(text)).rejects.toThrow(message);
  });

  it('is not a pod list that quotes it', async () => {
    const text = JSON.stringify(listOf(podObject('app', { phase: 'Failed', message: START })), null, 2);
    expect((await evidenceValuesIn(`$ kubectl get pods\n${text}`)).map(({ name }) => name)).toEqual(['pods']);
  });
});
