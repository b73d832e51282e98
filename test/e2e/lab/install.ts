// Global setup of the e2e tests: checks that the machine can run the lab, then installs its programs.
import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installContainerd } from './debian.ts';
import { buildImages } from './images.ts';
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
  jq: 'jq',
  micromamba: 'micromamba',
  mount: 'util-linux',
  nsenter: 'util-linux',
  pgrep: 'procps',
  pivot_root: 'util-linux',
  setpriv: 'util-linux',
  unshare: 'util-linux',
};

export default function setup(): void {
  installKubernetes(VERSIONS);
  // For anyone else, the tests with containerd fail and say why.
  if (process.getuid?.() === 0) installRuntime();
}

export function installRuntime(): void {
  install('crun', fromCondaForge('crun'));
  install('containerd', installContainerd);
  install('images', buildImages);
}

export function installKubernetes(versions: string[]): void {
  const missing = missingPrerequisites();
  if (missing.length > 0) {
    throw new Error(`The kubelet lab needs:\n${missing.map((what) => `  - ${what}`).join('\n')}`);
  }
  createLabDir();
  install('etcd', fromCondaForge('etcd'));
  install('kubectl', fromCondaForge('kubernetes-client=1.34.3'));
  for (const version of versions) {
    install(`k8s-${version}`, fromCondaForge(`kubernetes-node=${version}`, `kubernetes-server=${version}`));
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
  // A lab with containerd runs as another user, who has to pass through.
  for (const dir of [LAB_DIR, ENV_DIR, RUN_DIR]) {
    mkdirSync(dir, { recursive: true });
    chmodSync(dir, 0o711);
  }
}

function install(environment: string, fill: (prefix: string) => void): void {
  if (existsSync(installedMarker(environment))) return;
  const prefix = join(ENV_DIR, environment);
  console.log(`Installing ${prefix}`);
  rmSync(prefix, { recursive: true, force: true });

  const umask = process.umask(0o022);
  try {
    fill(prefix);
  } finally {
    process.umask(umask);
  }
  writeFileSync(installedMarker(environment), '');
}

function fromCondaForge(...packages: string[]): (prefix: string) => void {
  return (prefix) => {
    const options = ['--quiet', '--yes', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
    const { status } = spawnSync('micromamba', ['create', ...options, ...packages], {
      env: { MAMBA_ROOT_PREFIX: join(LAB_DIR, 'mamba'), ...process.env },
      stdio: ['ignore', 'inherit', 'inherit'],
    });
    if (status !== 0) throw new Error(`micromamba could not install ${packages.join(' ')}`);
  };
}
