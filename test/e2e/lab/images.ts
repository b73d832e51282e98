// Builds the lab's images from busybox and this machine's Node, as one OCI archive. No registry is asked.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { IMAGES } from './names.ts';
import { ENV_DIR } from './paths.ts';

const BUSYBOX = join(ENV_DIR, 'containerd/usr/bin/busybox');
const MEDIA = 'application/vnd.oci.image';

const BASE_FILES = {
  // inside/containerd.ts writes /exit-code before it ends a container.
  'bin/idle': "#!/bin/sh\ntrap 'exit $(cat /exit-code 2>/dev/null)' TERM\nwhile :; do sleep 86400 & wait; done\n",
  'bin/exit': '#!/bin/sh\nusleep "$2"000\nexit "$1"\n',
  'etc/passwd': 'root:x:0:0::/:/bin/sh\n',
  'etc/group': 'root:x:0:\n',
};

type Blob = { mediaType: string; digest: string; size: number };

/** Leaves images.tar, and a copy of Node for the lab's own use. */
export function buildImages(prefix: string): void {
  const work = join(prefix, 'work');
  const oci = join(work, 'oci');

  function blob(kind: string, content: Buffer | object): Blob {
    const data = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content));
    const hash = createHash('sha256').update(data).digest('hex');
    put(join(oci, 'blobs/sha256', hash), data);
    return { mediaType: `${MEDIA}.${kind}`, digest: `sha256:${hash}`, size: data.length };
  }

  function layer(fill: (root: string) => void): Blob {
    const root = join(work, fill.name);
    fill(root);
    return blob('layer.v1.tar', execFileSync('tar', ['-c', '-C', root, '.'], { maxBuffer: 2 ** 30 }));
  }

  function image(name: string, layers: Blob[], env: string[] = []): object {
    const config = blob('config.v1+json', {
      architecture: process.arch === 'x64' ? 'amd64' : process.arch,
      os: 'linux',
      rootfs: { type: 'layers', diff_ids: layers.map(({ digest }) => digest) },
      config: { Env: ['PATH=/usr/local/bin:/bin', ...env], Cmd: ['idle'], Labels: { name } },
    });
    const manifest = { schemaVersion: 2, mediaType: `${MEDIA}.manifest.v1+json`, config, layers };
    return { ...blob('manifest.v1+json', manifest), annotations: { 'io.containerd.image.name': `docker.io/${name}` } };
  }

  const base = layer(addBusybox);
  const manifests = [
    image('lab/pause:1', [base]),
    image(IMAGES.app, [base]),
    image(IMAGES.cuda, [base], ['NVIDIA_VISIBLE_DEVICES=all']),
    image(IMAGES.node, [base, layer(addNode)]),
  ];
  put(join(oci, 'oci-layout'), JSON.stringify({ imageLayoutVersion: '1.0.0' }));
  put(join(oci, 'index.json'), JSON.stringify({ schemaVersion: 2, manifests }));
  execFileSync('tar', ['-cf', join(prefix, 'images.tar'), '-C', oci, 'oci-layout', 'index.json', 'blobs']);
  copyFileSync(process.execPath, join(prefix, 'node'));
  rmSync(work, { recursive: true });
}

function addBusybox(root: string): void {
  put(join(root, 'bin/busybox'), readFileSync(BUSYBOX));
  for (const applet of execFileSync(BUSYBOX, ['--list'], { encoding: 'utf8' }).trim().split('\n')) {
    if (applet !== 'busybox') symlinkSync('busybox', join(root, 'bin', applet));
  }
  for (const [path, text] of Object.entries(BASE_FILES)) put(join(root, path), text);
}

function addNode(root: string): void {
  put(join(root, 'usr/local/bin/node'), readFileSync(process.execPath));
  const libraries = execFileSync('ldd', [process.execPath], { encoding: 'utf8' }).match(/\/\S+/g) ?? [];
  for (const library of libraries) put(join(root, library), readFileSync(library));
}

function put(file: string, data: Buffer | string): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, data, { mode: 0o755 });
}
