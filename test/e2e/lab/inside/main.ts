// PID 1 of the sandbox: when this exits, the kernel ends everything else in it.
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { followContainers } from './container-history.ts';
import { runPlugins } from './device-plugins.ts';
import { methods } from './methods.ts';
import { runtime } from './runtime.ts';
import { STATE_DIR } from './settings.ts';

async function main(): Promise<void> {
  if (process.pid !== 1) throw new Error('this runs only inside isolate.sh');
  // The test process holds the other end of stdin.
  process.stdin.on('end', () => process.exit(0)).resume();

  await runtime.start();
  void followContainers();
  void runPlugins();
  createServer(answer).listen(`${STATE_DIR}/control.sock`);
}

async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
  try {
    const name = request.url?.slice(1);
    const method = Object.entries(methods).find(([candidate]) => candidate === name)?.[1];
    if (!method) throw new Error(`no method ${name}`);
    const result: unknown = await Reflect.apply(method, undefined, (await json(request)) as unknown[]);
    response.end(JSON.stringify(result));
  } catch (error) {
    response.writeHead(500).end(`${error instanceof Error ? error.message : error}\n`);
  }
}

main().catch((error: unknown) => {
  console.error(error);
  process.exit(1);
});
