// Made-up bundles, as a directory and as archives.
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { pack } from 'tar-stream';
import { expect } from 'vitest';
import { runIn } from '../../support/in-process.ts';
import { GPU } from '../../support/nodes.ts';
import { FIXTURES, scratch } from '../../support/podres.ts';

export const LOG = readFileSync(`${FIXTURES}/logs/1.25.3-checkpoint-deleted.txt`, 'utf8').replaceAll('lab-node', 'n1');

/** A List reply in which every pod holds G0, so that two pods are a double allocation. */
export function reply(...names: string[]) {
  const containers = [{ name: 'main', devices: [{ resource_name: GPU, device_ids: ['G0'] }] }];
  return { pod_resources: names.map((name) => ({ name, namespace: 'ns', containers })) };
}

/** Each pod's UID is its name behind `uid-`. */
export function podList(nodeName: string, ...names: string[]) {
  const spec = { nodeName, containers: [{ name: 'main', resources: { limits: { [GPU]: '1' } } }] };
  const metadata = (name: string) => ({ name, namespace: 'ns', uid: `uid-${name}` });
  return {
    kind: 'PodList',
    items: names.map((name) => ({ metadata: metadata(name), spec, status: { phase: 'Running' } })),
  };
}

export function under(folder: string, files: object) {
  return Object.fromEntries(Object.entries(files).map(([name, content]) => [`${folder}/${name}`, content]));
}

/** A content with `type` is the rest of a header, as for a link. */
export async function tarOf(files: object): Promise<Buffer> {
  const archive = pack();
  for (const [name, content] of Object.entries(files)) {
    const isRaw = typeof content === 'string' || Buffer.isBuffer(content);
    if (content.type) archive.entry({ name, ...content });
    else archive.entry({ name }, isRaw ? content : JSON.stringify(content));
  }
  archive.finalize();
  const chunks = [];
  for await (const chunk of archive) chunks.push(chunk);
  return Buffer.concat(chunks);
}

/** Runs a command on the directory `b`, and expects the same of each way to pack it. */
export async function everyWay(files: object, command: string) {
  const reversed = Object.fromEntries(Object.entries(files).reverse());
  const ways = [
    under('b', files),
    { b: gzipSync(await tarOf(under('b', files))) },
    { b: await tarOf({ './': { type: 'directory' }, ...under('.', reversed) }) },
  ];
  const runs = [];
  for (const sourceKind of ways) runs.push(await runIn(scratch(sourceKind), command));
  expect(runs.slice(1)).toEqual([runs[0], runs[0]]);
  const [{ status, stdout, stderr }] = runs;
  return { ...(stdout.startsWith('{') ? JSON.parse(stdout) : { stdout }), status, stderr };
}
