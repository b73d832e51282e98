// The runtime's end of `kubectl exec`, over WebSocket only (v5.channel.k8s.io) and without a TTY.
// There is no container: the command runs in the sandbox itself, and finds the node's files at their own paths.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { type WebSocket, WebSocketServer } from 'ws';

const HOST = '127.0.0.1';
const PORT = 10010;
const CANNOT_RUN = 126;

/** The first byte of each message. */
const Channel = { stdin: 0, stdout: 1, stderr: 2, result: 3, close: 255 };

interface Command {
  argv: string[];
  stdin: boolean;
  env: Record<string, string>;
}

const offered = new Map<string, Command>();

/** Gives the one-time URL that the kubelet will proxy the client to. */
export function offerExec(command: Command): string {
  const path = `/exec/${randomUUID()}`;
  offered.set(path, command);
  return `http://${HOST}:${PORT}${path}`;
}

export function serveExec(): void {
  const server = new WebSocketServer({ host: HOST, port: PORT });
  server.on('connection', (socket: WebSocket, { url = '' }: IncomingMessage) => {
    socket.on('error', () => socket.terminate());
    const command = offered.get(url);
    offered.delete(url);
    if (command) run(command, socket);
    else socket.close();
  });
}

function run({ argv: [program = '', ...args], stdin, env }: Command, socket: WebSocket): void {
  function send(channel: number, data: Buffer | string): void {
    socket.send(Buffer.concat([Buffer.of(channel), Buffer.from(data)]));
  }

  const child = spawn(program, args, { env: { ...env, ...process.env } });
  child.on('error', (error) => send(Channel.stderr, `${error.message}\n`));
  child.stdout.on('data', (data: Buffer) => send(Channel.stdout, data));
  child.stderr.on('data', (data: Buffer) => send(Channel.stderr, data));
  child.on('close', (code) => {
    send(Channel.result, JSON.stringify(resultOf(code)));
    socket.close(1000);
  });

  child.stdin.on('error', () => {}); // a command may exit without reading its input
  if (!stdin) child.stdin.end();
  socket.on('message', (message: Buffer) => {
    if (message[0] === Channel.stdin) child.stdin.write(message.subarray(1));
    if (message[0] === Channel.close) child.stdin.end();
  });
  socket.on('close', () => child.kill());
}

function resultOf(code: number | null): object {
  if (code === 0) return { status: 'Success' };
  const exitCode = code !== null && code > 0 ? code : CANNOT_RUN;
  return {
    status: 'Failure',
    reason: 'NonZeroExitCode',
    details: { causes: [{ reason: 'ExitCode', message: String(exitCode) }] },
  };
}
