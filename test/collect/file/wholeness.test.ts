// A fragment never passes for the node.
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { podsFromWire } from '../../../src/evidence/list.ts';
import { messageFromTree } from '../../../src/formats/wire/messages.ts';
import { gpus, node, pod } from '../../support/nodes.ts';
import { brief, podresJson } from '../../support/podres.ts';
import { read, readOrRefuse } from '../../support/read.ts';
import { WRITERS } from '../../support/writers.ts';

const holding = (name: string, id: string) => ({
  name,
  namespace: 'ns',
  containers: [{ name: 'main', devices: [{ resourceName: 'example.com/gpu', deviceIds: [id] }] }],
});
const REPLY = { podResources: [holding('a', 'G0'), holding('b', 'G1'), holding('c', 'G0')] };
const WIRE = messageFromTree('ListPodResourcesResponse', REPLY, new Set()).podResources;
const PODS = podsFromWire(WIRE, 'v1');
const JSON_TEXT = JSON.stringify(REPLY, null, 2);
const NOISE = 'E1225 10:00:00.000 1 websocket.go:296] Unknown stream id 1';

const TEXTS = [
  ...Object.entries(WRITERS).map(([name, write]) => [name, write(WIRE)]),
  ['YAML with sorted keys', stringify(REPLY, { sortMapEntries: true, indentSeq: false })],
  ["jq's row of pods", REPLY.podResources.map((each) => JSON.stringify(each, null, 2)).join('\n')],
].filter((entry): entry is [string, string] => typeof entry[1] === 'string');

/** The first of the texts that pass for a node, and are not the whole one. */
async function misread(texts: string[]) {
  const snapshots = await Promise.all(texts.map(readOrRefuse));
  const isWrong = (snapshot) =>
    snapshot?.filters.length === 0 && JSON.stringify(snapshot.pods) !== JSON.stringify(PODS);
  return texts.filter((_, index) => isWrong(snapshots[index])).slice(0, 3);
}

describe.each(TEXTS)('%s gives the whole node or an error', (_, text) => {
  const lines = text.trimEnd().split('\n');

  it('when its lines are folded', async () => {
    const widths = Array.from({ length: 100 }, (_, index) => 40 + index);
    const folded = (cut: string) => text.replaceAll(new RegExp(cut, 'g'), '$&\n');
    const texts = widths.flatMap((width) => [folded(`.{${width}}(?=.)`), folded(`(?=.{${width}}).{1,${width}} `)]);
    expect(await misread([...new Set(texts)])).toEqual([]);
  });

  it('when other lines come between its own', async () => {
    const texts = [[NOISE], [NOISE, NOISE], ['[]']].flatMap((noise) =>
      lines.map((_, at) => [...lines.toSpliced(at, 0, ...noise), ''].join('\n')),
    );
    expect(await misread(texts)).toEqual([]);
  });

  it('when its beginning is lost inside a pod', async () => {
    const tails =
      lines.length > 1 ? lines.map((_, at) => lines.slice(at).join('\n')) : [...text].map((_, at) => text.slice(at));
    // Nothing shows a cut between two pods, nor tells the last devices in YAML from an allocatable reply.
    const UNSEEN = /^(?:\S+Z +| *|\w* ?)(?:pod_resources:|devices:\n|- (?:name|containers): ?[bc\n]|\{\n {2}"name")/;
    expect(await misread(tails.filter((tail) => !UNSEEN.test(tail)))).toEqual([]);
  });
});

it('says of YAML that is cut anywhere that it may be, unless it ends with a whole device or container', async () => {
  const text = stringify(REPLY);
  const cuts = [...text].map((_, at) => text.slice(0, at));
  const snapshots = await Promise.all(cuts.map(readOrRefuse));
  const unnoticed = cuts.filter((_, at) => snapshots[at]?.gaps.length === 0);
  expect(unnoticed.filter((cut) => !/(?:- G\d|name: main)\n *$/.test(cut))).toEqual([]);
  expect((await read(text)).gaps).toEqual([]);
});

it('gives a line that exists, also where a progress bar wrote carriage returns', async () => {
  await expect(read(`1%\r2%\r3%\n${JSON_TEXT.slice(0, 5)}`)).rejects.toThrow('line 3:');
});

describe('two dumps of protobuf text', () => {
  const poll = (...chosen: number[]) => `I0915 resp: ${WRITERS['protobuf text'](chosen.map((at) => WIRE[at]))}\n`;

  it('are two answers if they share a pod, and the last counts', async () => {
    expect((await read(poll(0, 1) + poll(1, 2))).pods).toEqual(PODS.slice(1));
  });

  it('may be one if they share none, so that only a number picks one', async () => {
    await expect(read(poll(0) + poll(1, 2))).rejects.toThrow('line 2: this may be only a part of a reply');
    expect((await read(poll(0) + poll(1, 2), 2)).pods).toEqual(PODS.slice(1));
  });
});

describe('an empty reply', () => {
  it.each([
    ['alone', '[]'],
    ['between prompts', '[root@gpu-7 ~]# cat reply\n{}\n[root@gpu-7 ~]# '],
    ["below kubectl's notice", 'Defaulted container "agent" out of: agent, log\n{}\n'],
    ['in a fence', 'It gives:\n```\n{}\n```\nThanks.'],
    ['from grpcurl -v', 'rpc List ( .v1.ListPodResourcesRequest )\n\nResponse contents:\n{}\n\nSent 0 requests'],
    ['from a later call of List', `${JSON_TEXT}\n$ grpcurl v1.PodResourcesLister/List\n{}`],
  ])('is an empty node %s', async (_, text) => {
    expect(await read(text)).toMatchObject({ apis: ['v1'], pods: [] });
  });

  it.each([
    ['among unrelated lines', 'I0101 some unrelated test\n[]\ndone\n'],
    ['beside an unrelated document', '{"level":"info"}\n{}'],
    ['after a List, with no word of its call', `${JSON_TEXT}\n{}`],
  ])('is refused %s', async (_, text) => {
    await expect(read(text)).rejects.toThrow(/nothing says that the .. here is the kubelet's list of pods/);
  });

  it('of the allocatable call does not replace the List before it', async () => {
    const input = `$ grpcurl v1.PodResourcesLister/List\n${JSON_TEXT}\n$ grpcurl v1.PodResourcesLister/GetAllocatableResources\n{}\n`;
    const { findings } = await podresJson(['check', '-'], { input });
    expect(brief(findings)).toContain('fault double-allocation a G0');
  });
});

it('reads a row of pods as the node when evidence follows it', async () => {
  const row = REPLY.podResources.map((each) => JSON.stringify(each)).join('\n');
  const { pods } = node([pod('a', gpus('G0')), pod('b', gpus('G1')), pod('c', gpus('G0'))]);
  expect(await read(`${row}\n{"cpuIds":["1"]}`)).toMatchObject({ pods, filters: [] });
});
