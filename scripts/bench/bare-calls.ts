// Usage: bare-calls FILE. Makes the calls that FILE lists, and drops the answers unread. It is the least that a program
// on grpc-js has to do in podres's place.
import { readFileSync } from 'node:fs';
import type { Client } from '@grpc/grpc-js';
import pMap from 'p-map';
import { asIs, CALLS_AT_ONCE, connectTo } from '../../src/collect/node/connection.ts';

/** Calls of one method that follow each other. They are made together. */
export interface Step {
  socket: string;
  path: string;
  /** In base64. */
  requests: string[];
}

function ask(client: Client, path: string, request: string): Promise<void> {
  return new Promise((done, fail) => {
    client.makeUnaryRequest(path, asIs, asIs, Buffer.from(request, 'base64'), (error) =>
      error ? fail(error) : done(),
    );
  });
}

async function makeCalls(steps: Step[]): Promise<void> {
  for (const { socket, path, requests } of steps) {
    const { client, release } = connectTo(socket);
    await pMap(requests, (request) => ask(client, path, request), { concurrency: CALLS_AT_ONCE });
    release(false);
  }
}

void makeCalls(JSON.parse(readFileSync(process.argv[2] ?? '', 'utf8')));
