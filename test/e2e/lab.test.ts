// The lab's seal, checked from the outside by reading /proc. Nothing here sends any traffic.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Lab, startLab } from './lab/lab.ts';
import { LAB_USER } from './lab/lab-user.ts';
import type { RuntimeName } from './lab/names.ts';

function linesOf(pid: number, file: string): string[] {
  return readFileSync(`/proc/${pid}/${file}`, 'utf8').split('\n').filter(Boolean);
}

function variablesOf(pid: number): string[] {
  return readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0').filter(Boolean).sort();
}

function mountsOf(pid: number) {
  return linesOf(pid, 'mounts').map((line) => {
    const [, target = '', type = '', options = ''] = line.split(' ');
    return { target, type, writable: options.split(',').includes('rw') };
  });
}

function isMemoryDevice(path: string): boolean {
  return ['null', 'zero', 'random', 'urandom'].some((name) => statSync(`/dev/${name}`).rdev === statSync(path).rdev);
}

function childNamed(parent: number, name: string): number {
  return Number(execFileSync('pgrep', ['-P', String(parent), '-x', name], { encoding: 'utf8' }));
}

function descendantsOf(pid: number): number[] {
  const { stdout } = spawnSync('pgrep', ['-P', String(pid), '--runstates', 'R,S,D'], { encoding: 'utf8' });
  const children = stdout.split('\n').filter(Boolean).map(Number);
  return children.flatMap((child) => [child, ...descendantsOf(child)]);
}

// 1.18 is the version that looks for EC2 credentials unless told not to.
describe.each<[string, RuntimeName]>([
  ['1.18.8', 'stand-in'],
  ['1.34.3', 'containerd'],
])('Kubernetes %s on the runtime %s', (version, runtime) => {
  const isReal = runtime === 'containerd';
  let lab: Lab;
  let kubelet: number;
  let everyone: number[];

  beforeAll(async () => {
    lab = await startLab(version, { runtime });
    await lab.runPod('privileged', { privileged: true });
    kubelet = childNamed(lab.pid, 'kubelet');
    everyone = [lab.pid, ...descendantsOf(lab.pid)];
  });

  afterAll(() => lab?.stop());

  test.each(['user', 'net', 'mnt', 'pid', 'uts', 'ipc'])('no process is in our %s namespace', (kind) => {
    expect(everyone).toContain(kubelet);
    const ours = readlinkSync(`/proc/self/ns/${kind}`);
    expect(everyone.filter((pid) => readlinkSync(`/proc/${pid}/ns/${kind}`) === ours)).toEqual([]);
  });

  test('the kubelet has no capabilities, and no process can gain any', () => {
    for (const set of ['CapInh', 'CapPrm', 'CapEff', 'CapBnd', 'CapAmb']) {
      expect(linesOf(kubelet, 'status')).toContain(`${set}:\t0000000000000000`);
    }
    for (const pid of everyone) expect(linesOf(pid, 'status')).toContain('NoNewPrivs:\t1');
  });

  test('no route leaves the sandbox', () => {
    for (const pid of everyone) {
      const [_heading, ...ipv4Routes] = linesOf(pid, 'net/route');
      expect(ipv4Routes).toEqual([]);

      const ipv6Routes = existsSync(`/proc/${pid}/net/ipv6_route`) ? linesOf(pid, 'net/ipv6_route') : [];
      expect(ipv6Routes.filter((route) => !route.endsWith(' lo'))).toEqual([]);
    }
  });

  test('the kubelet inherits none of our variables and is told to leave EC2 metadata alone', () => {
    expect(variablesOf(kubelet)).toEqual([
      'AWS_EC2_METADATA_DISABLED=true',
      'HOME=/root',
      'PATH=/lab/bin:/usr/bin:/bin',
    ]);
  });

  test('/proc and the cgroups are read-only for the kubelet', () => {
    const kernelMounts = mountsOf(kubelet).filter(({ type }) => /^(proc|sysfs|cgroup2?)$/.test(type));
    expect(kernelMounts.map(({ target }) => target)).toContain('/proc');
    expect(kernelMounts.some(({ type }) => type.startsWith('cgroup'))).toBe(true);
    expect(kernelMounts.filter(({ writable }) => writable)).toEqual([]);
  });

  test("only the private root and the lab's state are writable", () => {
    const isHarmlessDevice = (target: string) =>
      target.startsWith('/dev/') && isMemoryDevice(`/proc/${kubelet}/root${target}`);
    const writable = mountsOf(kubelet)
      .filter(({ writable }) => writable)
      .map(({ target }) => target)
      // The writable files under /proc are the lab's own, mounted over the kernel's.
      .filter((target) => !isHarmlessDevice(target) && !target.startsWith('/proc/'));
    const state = [
      '/lab/state',
      '/run/containerd',
      ...(isReal ? ['/var/lib/containerd'] : []),
      '/var/lib/kubelet',
      '/var/log',
    ];
    expect(writable.sort()).toEqual(['/', ...state]);
    expect(mountsOf(kubelet)).toContainEqual({ target: '/', type: 'tmpfs', writable: true });
  });

  if (isReal) {
    const withCapabilities = () =>
      everyone.filter((pid) => !linesOf(pid, 'status').includes(`CapBnd:\t${'0'.repeat(16)}`));

    test('every process is a user who owns nothing on the machine', () => {
      for (const pid of everyone) {
        const ids = linesOf(pid, 'status').flatMap(
          (line) => (/^(Uid|Gid|Groups):/.test(line) && line.match(/\d+/g)) || [],
        );
        expect(Math.min(...ids.map(Number))).toBe(LAB_USER);
      }
    });

    test('containerd, its shims and even a privileged container have no cgroups or sysfs, and cannot set a sysctl', () => {
      const names = withCapabilities().flatMap((pid) => linesOf(pid, 'comm'));
      expect(new Set(names)).toEqual(new Set(['containerd', 'containerd-shim', 'idle', 'sleep']));
      for (const pid of withCapabilities()) {
        const mounts = mountsOf(pid);
        expect(mounts.filter(({ type }) => /^(sysfs|cgroup2?)$/.test(type))).toEqual([]);
        expect(mounts.findLast(({ target }) => target === '/proc/sys')).toMatchObject({ writable: false });
      }
    });

    test('containerd inherits none of our variables', () => {
      // bash adds the three.
      const variables = variablesOf(childNamed(lab.pid, 'containerd')).filter((text) => !/^(PWD|SHLVL|_)=/.test(text));
      expect(variables).toEqual(['AWS_EC2_METADATA_DISABLED=true', 'PATH=/lab/env/containerd/usr/bin:/usr/bin:/bin']);
    });
  }

  test('stopping the lab leaves neither its processes nor its files', async () => {
    await lab.stop();
    expect(everyone.filter((pid) => existsSync(`/proc/${pid}`))).toEqual([]);
    expect(existsSync(lab.hostRoot)).toBe(false);
  });
});
