// Global setup of the e2e tests: checks that the machine can run the lab, then installs its programs.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { VERSIONS } from './names.ts';
import { ENV_DIR, installedMarker, LAB_DIR, layoutOf, RUN_DIR } from './paths.ts';
import { UNSHARE_OPTIONS } from './sandbox.ts';

const MAX_SOCKET_PATH_BYTES = 107;

/** Program -> the package that has it. */
const TOOLS = {
  bash: 'bash',
  curl: 'curl',
  findmnt: 'util-linux',
  hostname: 'hostname',
  ip: 'iproute2',
  micromamba: 'micromamba',
  mount: 'util-linux',
  nsenter: 'util-linux',
  pgrep: 'procps',
  pivot_root: 'util-linux',
  setpriv: 'util-linux',
  unshare: 'util-linux',
};

/** Environment -> its conda-forge packages. */
const ENVIRONMENTS: Record<string, string[]> = {
  etcd: ['etcd'],
  kubectl: ['kubernetes-client=1.34.3'],
  ...Object.fromEntries(
    VERSIONS.map((version) => [`k8s-${version}`, [`kubernetes-node=${version}`, `kubernetes-server=${version}`]]),
  ),
};

export default function setup(): void {
  const missing = missingPrerequisites();
  if (missing.length > 0) {
    throw new Error(`The kubelet lab needs:\n${missing.map((what) => `  - ${what}`).join('\n')}`);
  }
  createLabDir();
  for (const [environment, packages] of Object.entries(ENVIRONMENTS)) {
    if (!existsSync(installedMarker(environment))) install(environment, packages);
  }
}

function missingPrerequisites(): string[] {
  if (process.platform !== 'linux') return [`Linux (this is ${process.platform})`];

  const missing = Object.entries(TOOLS)
    .filter(([tool]) => !isOnPath(tool))
    .map(([tool, source]) => `${tool} on the PATH (from the package ${source})`);

  if (isOnPath('unshare')) {
    const probe = spawnSync('unshare', [...UNSHARE_OPTIONS, 'true'], { encoding: 'utf8' });
    if (probe.status !== 0) missing.push(`permission to create user namespaces (${probe.stderr.trim()})`);
  }

  const { socket } = layoutOf(join(RUN_DIR, 'XXXXXX'));
  if (Buffer.byteLength(socket) > MAX_SOCKET_PATH_BYTES) {
    missing.push(`a shorter PODRES_LAB_DIR (a socket path holds ${MAX_SOCKET_PATH_BYTES} bytes: ${socket})`);
  }
  return missing;
}

function isOnPath(tool: string): boolean {
  return spawnSync('/bin/sh', ['-c', 'command -v "$0"', tool]).status === 0;
}

/** The default lies in the shared temporary directory, where anyone could have left programs for us to run. */
function createLabDir(): void {
  mkdirSync(LAB_DIR, { recursive: true, mode: 0o700 });
  if (statSync(LAB_DIR).uid !== process.getuid?.()) {
    throw new Error(`${LAB_DIR} belongs to another user. Set PODRES_LAB_DIR to a directory of your own.`);
  }
}

function install(environment: string, packages: string[]): void {
  const prefix = join(ENV_DIR, environment);
  console.log(`Installing ${packages.join(' ')} into ${prefix}`);
  rmSync(prefix, { recursive: true, force: true });

  const options = ['--quiet', '--yes', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  const { status } = spawnSync('micromamba', ['create', ...options, ...packages], {
    env: { MAMBA_ROOT_PREFIX: join(LAB_DIR, 'mamba'), ...process.env },
    stdio: ['ignore', 'inherit', 'inherit'],
  });
  if (status !== 0) throw new Error(`micromamba could not install ${packages.join(' ')}`);
  writeFileSync(installedMarker(environment), '');
}
