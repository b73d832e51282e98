// Usage: bare-calls SOCKET ID... Asks for each container's verbose status, and drops the answer unread. It is the
// least that a check with the runtime has to do.
import pMap from 'p-map';
import { asIs, connectTo } from '../../src/collect/node/connection.ts';
import { CALLS_AT_ONCE } from '../../src/collect/node/evidence/runtime/index.ts';
import { encodeStatusRequest, pathOf } from '../../src/formats/wire/cri.ts';

const [socket = '', ...ids] = process.argv.slice(2);
const { client } = connectTo(socket);

function ask(id: string): Promise<void> {
  return new Promise((done, fail) => {
    const request = encodeStatusRequest(id, true);
    client.makeUnaryRequest(pathOf('v1', 'ContainerStatus'), asIs, asIs, request, (error) =>
      error ? fail(error) : done(),
    );
  });
}

void pMap(ids, ask, { concurrency: CALLS_AT_ONCE });
