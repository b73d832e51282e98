// Finding the socket, choosing the API, and what is said when either fails.
import { spawnSync } from 'node:child_process';
import { chmodSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { createServer as createHttp2Server } from 'node:http2';
import { createServer, type Server } from 'node:net';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { candidatesOf } from '../../../src/collect/node/locate.ts';
import { answersOf, GrpcError } from '../../../src/replay/stand-ins.ts';
import { staleSocket, standIn } from '../../support/kubelet.ts';
import { deviceCheckpoint, gpus, node, offering, pod } from '../../support/nodes.ts';
import { podres, podresJson, ROOT, scratch, shell } from '../../support/podres.ts';

const NODE = node([pod('app', gpus('G0'))], offering('G0'));
const SOCKET = 'pod-resources/kubelet.sock';

const refusing =
  (status, message: string, only = /./) =>
  (path: string, request: object) => {
    if (only.test(path)) throw new GrpcError(status, message);
    return answersOf(NODE)(path, request);
  };

async function listening(server: Server): Promise<string> {
  const path = join(scratch(), 'other.sock');
  await new Promise<void>((done) => server.listen(path, done));
  onTestFinished(() => void server.close());
  return path;
}

async function expectTrouble(args: string[], ...texts: string[]) {
  const { status, stdout, stderr } = await podres(args);
  expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
  for (const text of texts) expect(stderr).toContain(text);
  expect(stderr).not.toMatch(/unexpected failure|\n\s+at /);
}

describe('discovery', () => {
  it('looks in the known root directories, also under /host', () => {
    const places = candidatesOf({ socket: null, rootDir: null, hostRoot: null }).map(
      ({ hostRoot, rootDir }) => `${hostRoot} ${rootDir}`,
    );
    expect(places).toEqual(expect.arrayContaining(['/ /var/lib/k0s/kubelet', '/host /var/lib/k0s/kubelet']));
  });

  it('prefers a socket that answers to a stale one', async () => {
    const kubelet = await standIn(NODE, { rootDir: '/var/lib/k0s/kubelet' });
    await staleSocket(join(kubelet.hostRoot, 'var/lib/kubelet', SOCKET));
    expect((await podres(['list', '-o', 'name', ...kubelet.flags])).stdout).toBe('ns/app\n');
  });

  it('resolves an absolute link inside the host root', async () => {
    const kubelet = await standIn(NODE, { rootDir: '/data/kubelet' });
    mkdirSync(join(kubelet.hostRoot, 'var/lib'), { recursive: true });
    symlinkSync('/data/kubelet', join(kubelet.hostRoot, 'var/lib/kubelet'));
    expect((await podres(['list', '-o', 'name', ...kubelet.flags])).stdout).toBe('ns/app\n');
  });

  it('never leaves the host root, by a link or by --socket', async () => {
    const outside = await standIn(NODE);
    const hostRoot = scratch({ 'var/lib/.keep': '' });
    symlinkSync(`../../../..${outside.hostRoot}/var/lib/kubelet`, join(hostRoot, 'var/lib/kubelet'));
    await expectTrouble(['list', '--host-root', hostRoot], 'no pod-resources socket');
    await expectTrouble(['list', '--host-root', hostRoot, '--socket', outside.socket], 'no socket at');
    expect(outside.calls).toEqual([]);
  });

  it('takes a path, a unix:// address, PODRES_SOCKET, --root-dir, and flags before the command', async () => {
    const { socket, hostRoot } = await standIn(NODE, { rootDir: '/a b#c' });
    const runs = await Promise.all([
      podres(['list', '-o', 'name', '--socket', `unix://${socket}`]),
      podres(['--socket', 'pod-resources/kubelet.sock', '-A', 'list', '-o', 'name'], { cwd: join(hostRoot, 'a b#c') }),
      podres(['list', '-o', 'name'], { env: { PODRES_SOCKET: socket } }),
      podres(['list', '-o', 'name', '--socket', `/${socket}`]),
      podres(['list', '-o', 'name', '--host-root', hostRoot, '--root-dir', '/a b#c']),
    ]);
    expect(runs.map(({ stdout }) => stdout)).toEqual(Array(5).fill('ns/app\n'));
  });
});

describe("the node's files", () => {
  const files = {
    'etc/hostname': 'GPU-7\n',
    'proc/sys/kernel/random/boot_id': 'b1\n',
    'var/log/pods/ns_app_u1/main/0.log': '',
    'var/lib/kubelet/device-plugins/kubelet_internal_checkpoint': deviceCheckpoint({ u1: ['G0'] }),
    'var/lib/k0s/kubelet/cpu_manager_state': '{"policyName":"static","defaultCpuS',
  };
  const saved = async (...flags: string[]) => JSON.parse((await podres(['snapshot', '-', ...flags])).stdout);

  it('give the name, boot ID, UIDs and checkpoints, and a half-written one is a caveat', async () => {
    const kubelet = await standIn(NODE, { files, rootDir: '/var/lib/k0s/kubelet' });
    expect(await saved(...kubelet.flags)).toMatchObject({
      node: 'gpu-7',
      bootId: 'b1',
      apis: ['v1', 'v1alpha1'],
      settled: true,
      pods: [{ uid: 'u1' }],
      checkpoints: [{ kind: 'devices', pods: [{ name: 'app' }] }],
      caveats: [expect.stringMatching(/cpu_manager_state could not be read: .*cut short/)],
    });
  });

  it('are, with --socket, only those of its own root directory, unless --host-root is given', async () => {
    const kubelet = await standIn(NODE, { files, rootDir: '/var/lib/k0s/kubelet' });
    expect(await saved('--socket', kubelet.socket)).toMatchObject({ pods: [{ uid: null }], checkpoints: [] });
    expect(await saved('--socket', kubelet.socket, ...kubelet.flags)).toMatchObject({
      pods: [{ uid: 'u1' }],
      checkpoints: [{ kind: 'devices' }],
    });
  });

  it('are read by the command that the error for a dead socket shows', async () => {
    const hostRoot = scratch({ ...files, 'var/lib/kubelet/cpu_manager_state': '{"policyN' });
    await staleSocket(join(hostRoot, 'var/lib/kubelet', SOCKET));
    const { stderr } = await podres(['list', '--host-root', hostRoot]);
    expect(stderr).toContain('cpu_manager_state could not be read');
    expect((await shell(/podres list .*/.exec(stderr)?.[0] ?? 'false')).stdout).toMatch(
      /ns +app +main +example.com\/gpu +G0/,
    );
  });
});

describe('the API version', () => {
  it('falls back to v1alpha1 only when v1 is not served', async () => {
    const kubelet = await standIn({ ...NODE, apis: ['v1alpha1'] });
    for (const api of ['auto', 'both'])
      expect((await podresJson(['list', '--api', api, ...kubelet.flags])).apis).toEqual(['v1alpha1']);
    await expectTrouble(['list', '--api', 'v1', ...kubelet.flags], 'does not serve v1', '--api auto');
    kubelet.answer(refusing('UNKNOWN', 'on fire', /^\/v1\./));
    await expectTrouble(['list', ...kubelet.flags], 'on fire', 'journalctl');
  });

  it('does not fall back after a v1 reply that is cut short', async () => {
    const paths: string[] = [];
    const server = createHttp2Server((request, response) => {
      paths.push(request.url);
      response.writeHead(200, { 'content-type': 'application/grpc' }).addTrailers({ 'grpc-status': '0' });
      response.end(Buffer.from('00000000640a07', 'hex'));
    });
    await expectTrouble(['list', '--socket', await listening(server)], 'is cut short');
    expect(new Set(paths)).toEqual(new Set(['/v1.PodResourcesLister/List']));
  });

  it.each([
    ['UNIMPLEMENTED', 'unknown method GetAllocatableResources for service v1.PodResourcesLister'],
    ['UNKNOWN', 'Pod Resources API GetAllocatableResources disabled'],
    ['UNKNOWN', 'PodResources API Get method disabled'],
  ])('goes on after %s: %s', async (status, message) => {
    const kubelet = await standIn(refusing(status, message, /\/Get/));
    expect(await podresJson(['devices', ...kubelet.flags])).toMatchObject({
      status: 0,
      totals: [{ held: 1, free: null }],
    });
    expect(await podresJson(['get', 'ns/app', ...kubelet.flags])).toMatchObject({ status: 0, pods: [{ name: 'app' }] });
  });

  it('does not take a pod that arrives between the two calls for a finished one', async () => {
    const later = node([...NODE.pods, pod('new')]);
    const kubelet = await standIn((path, request) => answersOf(kubelet.calls.length > 1 ? later : NODE)(path, request));
    const { pods } = await podresJson(['list', '--api', 'both', ...kubelet.flags]);
    expect(pods.map(({ listedBy }) => listedBy.join())).toEqual(['v1,v1alpha1', 'v1,v1alpha1']);
  });

  it('retries the rate limit', async () => {
    const limited = refusing('RESOURCE_EXHAUSTED', 'rejected by rate limit');
    const kubelet = await standIn((path, request) =>
      (kubelet.calls.length <= 3 ? limited : answersOf(NODE))(path, request),
    );
    expect(await podres(['list', '-o', 'name', ...kubelet.flags])).toEqual({
      status: 0,
      stdout: 'ns/app\n',
      stderr: '',
    });
    kubelet.answer(limited);
    await expectTrouble(['list', '--timeout', '1s', ...kubelet.flags], 'rate limit', 'polls too fast');
  });
});

describe('advice', () => {
  it('for no socket names the paths tried, without waiting', async () => {
    const hostRoot = scratch();
    await expectTrouble(
      ['snapshot', '-', '--wait', '1h', '--host-root', hostRoot],
      `${hostRoot}/var/lib/kubelet/${SOCKET}`,
      'k0s',
      '--root-dir',
    );
  });

  it('for permission denied', async () => {
    const { socket } = await standIn(NODE);
    chmodSync(socket, 0);
    // The bundle goes by stdin, because another user may not be able to read the checkout.
    const user = process.getuid?.() === 0 ? { uid: 65_534 } : {};
    const input = readFileSync(`${ROOT}/dist/podres.cjs`);
    const { status, stderr } = spawnSync(process.execPath, ['-', 'list', '--socket', socket], {
      input,
      cwd: '/',
      ...user,
    });
    expect([status, `${stderr}`]).toEqual([2, expect.stringMatching(/permission denied.*\n.*sudo/)]);
  });

  it('for a stale socket', async () => {
    await expectTrouble(
      ['list', '--socket', await staleSocket(join(scratch(), 'k.sock'))],
      'kubelet is down',
      'mount the pod-resources directory',
    );
  });

  it('for a file or a directory', async () => {
    const directory = scratch({ file: '' });
    await expectTrouble(['list', '--socket', `${directory}/file`], 'not a socket but a file');
    await expectTrouble(['list', '--socket', directory], 'not a socket but a directory');
  });

  it("for the device plugins' kubelet.sock", async () => {
    const { socket } = await standIn(refusing('UNIMPLEMENTED', 'unknown service'));
    await expectTrouble(
      ['list', '--socket', socket],
      'does not serve the pod-resources API',
      'device-plugins/kubelet.sock',
    );
  });

  it.each([
    ['HTTP/1', () => createHttpServer((_, response) => response.end())],
    ['HTTP/2', () => createHttp2Server((_, response) => response.writeHead(404).end())],
    [
      'anything else',
      () => createServer((peer) => peer.on('error', () => {}).write('SSH-2.0-server, and more than a frame\n')),
    ],
  ])('for a server of %s', async (_, create) => {
    await expectTrouble(['list', '--socket', await listening(create())], 'does not speak gRPC');
  });

  it('for no answer in time', async () => {
    const { socket } = await standIn(() => new Promise(() => {}));
    for (const path of [socket, await listening(createServer((peer) => peer.on('error', () => {})))]) {
      await expectTrouble(['list', '--socket', path, '--timeout', '500ms'], 'no answer in 500ms', '--timeout');
    }
  });

  it('for a path that Node would cut short', async () => {
    const { hostRoot, calls } = await standIn(NODE);
    const long = join(hostRoot, 'x'.repeat(100));
    symlinkSync(join(hostRoot, 'var/lib/kubelet'), long);
    await expectTrouble(['list', '--socket', join(long, SOCKET)], 'too long for a socket', 'shorter path');
    expect(calls).toEqual([]);
  });

  it('for a reply past the limit, and for one that is no reply', async () => {
    const kubelet = await standIn(() => Buffer.alloc(256 * 2 ** 20 + 1));
    await expectTrouble(['list', ...kubelet.flags], 'limit of 256 MiB');
    kubelet.answer(() => Buffer.from('\n\x05abc'));
    await expectTrouble(['list', ...kubelet.flags], 'cannot be read', 'cut short');
  });
});
