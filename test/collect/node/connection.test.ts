import { rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { dial } from '../../../src/collect/node/client.ts';
import { connectTo } from '../../../src/collect/node/connection.ts';
import { standIn } from '../../support/kubelet.ts';
import { node, pod } from '../../support/nodes.ts';

async function namesAt(socket: string) {
  const clock = { now: Date.now, monotonic: () => performance.now(), sleep: async () => {} };
  const kubelet = dial(socket, { clock, timeoutMs: 30_000, signal: undefined });
  try {
    return (await kubelet.list('v1'))?.map(({ name }) => name);
  } finally {
    kubelet.close();
  }
}

function clientOf(socket: string, hasFailed = false) {
  const { client, release } = connectTo(socket);
  release(hasFailed);
  return client;
}

it('serves the next look, until a call on it has failed', async () => {
  const { socket } = await standIn(node([pod('a')]));
  await namesAt(socket);
  const kept = clientOf(socket);
  await namesAt(socket);
  expect(clientOf(socket, true) === kept).toBe(true);
  expect(clientOf(socket, true) === kept).toBe(false);
});

it('leads to the new kubelet when the socket is replaced while the old one still runs', async () => {
  const { socket, hostRoot } = await standIn(node([pod('old')]));
  expect(await namesAt(socket)).toEqual(['old']);
  rmSync(socket);
  await standIn(node([pod('new')]), { hostRoot });
  expect(await namesAt(socket)).toEqual(['new']);
});
