// Where a bundle keeps things. A node's own files are known by their paths, and API objects by their content.
import { posix } from 'node:path';
import { CHECKPOINT_NAMES, CHECKPOINT_PATHS } from '../../model/checkpoint.ts';
import { unique } from '../../model/collections.ts';
import { NODE_FILE, REPLY_FILE } from '../../store/node-directory.ts';
import { KNOWN_ROOT_DIRS } from '../node/locate.ts';
import { type BundleFile, type Folder, fileIn, folderIn, hasEntry, matching, namesIn, textIn } from './folder.ts';

/** In a path, `*` stands for any part of one name. A file's content decides what it is. */
interface Layout {
  /** A folder has the layout if it has one of these. It can have several layouts. */
  marks: string[];
  files?: string[];
  logs: string[];
  /** The folders to search for API objects. */
  objects?: string[];
  /** Its paths are the node's own, so the hardware and the configuration are collected as on the node. */
  isRoot?: true;
}

export interface NodePlan {
  name: string | null;
  files: BundleFile[];
  /** The copy of its root directory. */
  root: Folder | null;
}

export interface Entries {
  folder: Folder;
  /** From the folder that the search began in. */
  name: string;
  /** By their own names. */
  files: BundleFile[];
  folders: Map<string, Folder>;
}

const CHECKPOINTS = Object.values(CHECKPOINT_PATHS);
const LOOSE_CHECKPOINTS = [...CHECKPOINTS, CHECKPOINT_NAMES.devices];
const ROOT_DIRS = KNOWN_ROOT_DIRS.map((path) => path.slice(1));
const HOST_NAME_FOLDERS = ['etc', 'sos_commands/host', 'proc/sys/kernel', 'systeminfo'];

/** No mark is a bare folder that could be named for a namespace, such as device-plugins. */
const LAYOUTS: Record<string, Layout> = {
  // must-gather has one for each node. Its mark alone does not say that a folder is one node's.
  replyFolder: {
    marks: [REPLY_FILE],
    files: [REPLY_FILE, 'allocatable.json', 'pods.json', 'pods.yaml'],
    logs: ['*_logs_kubelet*', 'kubelet.log'],
  },
  kubeletDirectory: {
    marks: [...LOOSE_CHECKPOINTS, 'kubeadm-flags.env', 'device-plugins/*.sock', 'pod-resources/*.sock', 'pki/kubelet*'],
    files: [...LOOSE_CHECKPOINTS, 'config.yaml', '*.json'],
    logs: ['*.log'],
  },
  root: {
    marks: [...ROOT_DIRS, 'sos_commands'],
    files: ROOT_DIRS.flatMap((root) => CHECKPOINTS.map((file) => `${root}/${file}`)),
    logs: ['var/log/kubelet.log'],
    isRoot: true,
  },
  sosreport: {
    marks: ['sos_commands'],
    files: ['sos_commands/crio/containers/crictl_inspect_*'],
    logs: ['sos_commands/*/journalctl_*--unit_kubelet', 'sos_commands/*/journalctl_*--unit_kubelet.service'],
    objects: ['sos_commands/kubernetes', 'sos_commands/openshift'],
  },
  eks: {
    marks: ['kubelet/kubelet_service.txt', 'kubelet/kubelet-eks_service.txt', 'var_log'],
    files: ['kubelet/kubelet-config.json', 'kubelet/config.json', 'kubelet/config.json.d/*.conf'],
    logs: ['kubelet/kubelet.log'],
  },
  rancher: {
    marks: ['systeminfo/hostname'],
    logs: ['*/agent-logs/kubelet.log', '*/containerlogs/kubelet', 'journald/kubelet', 'journald/k3s*'],
    objects: ['*/kubectl'],
  },
};

/** A pod's volumes have its secrets. */
const VOLUMES = /\/pods\/[^/]+\/volume[\w-]+$/;
/** In the kubelet's directory, it has the passwords of image registries. */
const NEVER_READ = 'config.json';
/** Such a file is read whatever it begins with, so that a damaged one gives a gap. */
const NAMED_AS_PODS = /(?:\b|_)pods(?:\/[^/]+)?\.(?:json|ya?ml)$/;
const DEEPEST_SEARCH = 10;

function layoutsOf(folder: Folder): Layout[] {
  const names = new Set(folder.storage.names(folder.path));
  const has = (mark: string): boolean => names.has(mark.replace(/\/.*/, '')) && hasEntry(folder, mark);
  return Object.values(LAYOUTS).filter(({ marks }) => marks.some(has));
}

export function isOneNode(folder: Folder): boolean {
  return layoutsOf(folder).some((layout) => layout !== LAYOUTS.replyFolder);
}

export function entriesIn(folder: Folder, name = ''): Entries {
  const entries: Entries = { folder, name, files: [], folders: new Map() };
  for (const each of namesIn(folder)) {
    const inner = folderIn(folder, each);
    if (inner && inner.path !== folder.path) entries.folders.set(each, inner);
    if (inner || each === NEVER_READ) continue;
    const file = fileIn(folder, each, 'unknown');
    entries.files.push(
      NODE_FILE.test(each) ? { ...file, role: file.opening?.endsWith('objects') ? 'evidence' : 'answer' } : file,
    );
  }
  return entries;
}

/** The folder and those below it, the nearest first, but for the folders of nodes. Links can give one folder many names. */
export function* entriesFrom(top: Folder, topName = ''): Generator<Entries> {
  const reached = new Map([[top.path, { folder: top, name: topName }]]);
  for (const { folder, name } of reached.values()) {
    const entries = entriesIn(folder, name);
    yield entries;
    if (name.split('/').length > DEEPEST_SEARCH) continue;
    for (const [part, inner] of entries.folders) {
      // Reading a file of the kernel can block.
      const isKernel = (part === 'proc' && hasEntry(inner, 'self')) || (part === 'sys' && hasEntry(inner, 'kernel'));
      if (reached.has(inner.path) || isKernel || VOLUMES.test(inner.path) || layoutsOf(inner).length > 0) continue;
      reached.set(inner.path, { folder: inner, name: posix.join(name, part) });
    }
  }
}

export function objectFilesIn({ name, files }: Entries): BundleFile[] {
  return files
    .map((file): BundleFile => ({ ...file, name: posix.join(name, file.name), role: 'evidence', wasFound: true }))
    .filter(({ name, opening }) => (opening ? opening === 'objects' : NAMED_AS_PODS.test(name)));
}

/** Logs are most of a bundle, and `list` has no use for them. */
export function nodeIn(folder: Folder, wantsLogs: boolean): NodePlan {
  const layouts = layoutsOf(folder);
  const namesOf = (patterns: string[]): string[] => unique(patterns.flatMap((pattern) => matching(folder, pattern)));
  const own = namesOf(layouts.flatMap(({ files = [], logs }) => [...files, ...(wantsLogs ? logs : [])]))
    .filter((name) => name !== NEVER_READ)
    .map((name) => fileIn(folder, name, name === REPLY_FILE ? 'answer' : 'evidence'));
  const found = namesOf(layouts.flatMap(({ objects = [] }) => objects)).flatMap((name) => {
    const inner = folderIn(folder, name);
    return inner ? [...entriesFrom(inner, name)].flatMap(objectFilesIn) : [];
  });
  const [hostName] = HOST_NAME_FOLDERS.flatMap((name) => textIn(folder, `${name}/hostname`) ?? []);
  const root = layouts.some(({ isRoot }) => isRoot) ? folder : null;
  return { name: hostName?.toLowerCase() ?? null, files: [...own, ...found], root };
}
