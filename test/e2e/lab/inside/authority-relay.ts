// Older kubelets send the socket's path as the HTTP/2 :authority. Node refuses the slashes with PROTOCOL_ERROR,
// so every gRPC server here sits behind this relay, which writes "localhost" instead.
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { connect, createServer, type Server, type Socket } from 'node:net';

// RFC 9113
const PREFACE_BYTES = 24;
const FRAME_HEAD_BYTES = 9;
const LENGTH_BYTES = 3;
const HEADERS_FRAME = 1;
// RFC 7541
const NEW_NAME = 0;
const AUTHORITY_NAME = 1;

const LOCALHOST = Buffer.from('localhost');

export async function startRelay(socket: string, innerSocket: string): Promise<Server> {
  rmSync(socket, { force: true });
  const relay = createServer((client) => {
    const server = connect(innerSocket);
    forwardFrames(client, server);
    server.pipe(client);
    closeWith(client, server);
    closeWith(server, client);
  });
  await once(relay.listen(socket), 'listening');
  return relay;
}

function closeWith(first: Socket, second: Socket): void {
  first.on('error', () => {}); // a killed kubelet resets its connections; 'close' follows
  first.on('close', () => second.destroy());
}

function forwardFrames(client: Socket, server: Socket): void {
  let pending = Buffer.alloc(0);
  let prefaceSent = false;

  function take(bytes: number): Buffer {
    const taken = pending.subarray(0, bytes);
    pending = pending.subarray(bytes);
    return taken;
  }

  function hasWholeFrame(): boolean {
    const bytesAfterHead = pending.length - FRAME_HEAD_BYTES;
    return bytesAfterHead >= 0 && bytesAfterHead >= pending.readUIntBE(0, LENGTH_BYTES);
  }

  client.on('data', (chunk: Buffer) => {
    pending = Buffer.concat([pending, chunk]);
    if (!prefaceSent) {
      if (pending.length < PREFACE_BYTES) return;
      server.write(take(PREFACE_BYTES));
      prefaceSent = true;
    }
    while (hasWholeFrame()) {
      const head = take(FRAME_HEAD_BYTES);
      const payload = take(head.readUIntBE(0, LENGTH_BYTES));
      // grpc-go sends no padding or priority, so the payload is the header block.
      const body = head[LENGTH_BYTES] === HEADERS_FRAME ? replaceAuthority(payload) : payload;
      head.writeUIntBE(body.length, 0, LENGTH_BYTES);
      server.write(Buffer.concat([head, body]));
    }
  });
}

function replaceAuthority(block: Buffer): Buffer {
  const fields: Buffer[] = [];
  let offset = 0;

  function readInteger(prefixBits: number): number {
    const prefixMax = 2 ** prefixBits - 1;
    let value = block.readUInt8(offset++) & prefixMax;
    let continues = value === prefixMax;
    for (let shift = 0; continues; shift += 7) {
      const byte = block.readUInt8(offset++);
      value += (byte & 0x7f) << shift;
      continues = byte >= 0x80;
    }
    return value;
  }

  function skipString(): void {
    const length = readInteger(7);
    offset += length;
  }

  while (offset < block.length) {
    const start = offset;
    const firstByte = block.readUInt8(start);
    const { prefixBits, isLiteral } = representationOf(firstByte);
    const name = readInteger(prefixBits);
    if (isLiteral && name === NEW_NAME) skipString();
    if (isLiteral) skipString();

    if (isLiteral && name === AUTHORITY_NAME) fields.push(Buffer.of(firstByte, LOCALHOST.length), LOCALHOST);
    else fields.push(block.subarray(start, offset));
  }
  return Buffer.concat(fields);
}

/** RFC 7541, section 6. */
function representationOf(firstByte: number): { prefixBits: number; isLiteral: boolean } {
  if (firstByte >= 0x80) return { prefixBits: 7, isLiteral: false }; // indexed field
  if (firstByte >= 0x40) return { prefixBits: 6, isLiteral: true }; // literal, added to the table
  if (firstByte >= 0x20) return { prefixBits: 5, isLiteral: false }; // table size update
  return { prefixBits: 4, isLiteral: true }; // literal, not added
}
