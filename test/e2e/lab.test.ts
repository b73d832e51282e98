// The lab's seal, checked from the outside by reading /proc. Nothing here sends any traffic.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Lab, startLab } from './lab/lab.ts';

let lab: Lab;
let kubeletProc: string;

beforeAll(async () => {
  // The seal is the same for every version. This is the one that looks for EC2 credentials unless told not to.
  lab = await startLab('1.18.8');
  const pid = execFileSync('pgrep', ['-P', String(lab.pid), '-x', 'kubelet'], { encoding: 'utf8' });
  kubeletProc = `/proc/${pid.trim()}`;
});

afterAll(() => lab?.stop());

function linesOf(file: string): string[] {
  return readFileSync(`${kubeletProc}/${file}`, 'utf8').split('\n').filter(Boolean);
}

function mounts() {
  return linesOf('mounts').map((line) => {
    const [, target = '', type = '', options = ''] = line.split(' ');
    return { target, type, writable: options.split(',').includes('rw') };
  });
}

test.each(['user', 'net', 'mnt', 'pid', 'uts', 'ipc'])('the kubelet has another %s namespace than ours', (kind) => {
  expect(readlinkSync(`${kubeletProc}/ns/${kind}`)).not.toBe(readlinkSync(`/proc/self/ns/${kind}`));
});

test('the kubelet has no capabilities and can gain none', () => {
  const status = linesOf('status');
  for (const set of ['CapInh', 'CapPrm', 'CapEff', 'CapBnd', 'CapAmb']) {
    expect(status).toContain(`${set}:\t0000000000000000`);
  }
  expect(status).toContain('NoNewPrivs:\t1');
});

test('no route leaves the sandbox', () => {
  const [_heading, ...ipv4Routes] = linesOf('net/route');
  expect(ipv4Routes).toEqual([]);

  const ipv6Routes = existsSync(`${kubeletProc}/net/ipv6_route`) ? linesOf('net/ipv6_route') : [];
  expect(ipv6Routes.filter((route) => !route.endsWith(' lo'))).toEqual([]);
});

test('the kubelet inherits none of our variables and is told to leave EC2 metadata alone', () => {
  const variables = readFileSync(`${kubeletProc}/environ`, 'utf8').split('\0').filter(Boolean);
  expect(variables.sort()).toEqual(['AWS_EC2_METADATA_DISABLED=true', 'HOME=/root', 'PATH=/lab/bin:/usr/bin:/bin']);
});

test('/proc and the cgroups are read-only', () => {
  const kernelMounts = mounts().filter(({ type }) => /^(proc|sysfs|cgroup2?)$/.test(type));
  expect(kernelMounts.map(({ target }) => target)).toContain('/proc');
  expect(kernelMounts.some(({ type }) => type.startsWith('cgroup'))).toBe(true);
  expect(kernelMounts.filter(({ writable }) => writable)).toEqual([]);
});

test("only the private root and the lab's state are writable", () => {
  const harmlessDevice = /^\/dev\/(null|zero|u?random)$/;
  const writable = mounts()
    .filter(({ writable }) => writable)
    .map(({ target }) => target)
    // The writable files under /proc are the lab's own, mounted over the kernel's.
    .filter((target) => !harmlessDevice.test(target) && !target.startsWith('/proc/'));
  expect(writable.sort()).toEqual(['/', '/lab/state', '/var/lib/kubelet', '/var/log']);
  expect(mounts()).toContainEqual({ target: '/', type: 'tmpfs', writable: true });
});

test('stopping the lab leaves neither its processes nor its files', async () => {
  await lab.stop();
  expect(existsSync(kubeletProc)).toBe(false);
  expect(existsSync(`/proc/${lab.pid}`)).toBe(false);
  expect(existsSync(lab.hostRoot)).toBe(false);
});
