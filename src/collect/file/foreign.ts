// Files that podres does not read, named as what they are, with the command that gives one that it does.
import { DESCRIPTION } from '../../formats/finders.ts';
import { isTarHeader } from '../../formats/tar-header.ts';
import { INSPECT_ALL } from '../../model/remedy-context.ts';
import { Trouble } from '../../model/trouble.ts';

function decompress(program: string): string {
  return `Decompress it, then give podres the result, which may be a .tar:\n  ${program} -dk FILE`;
}

const PACKINGS = [
  {
    what: 'a zip archive',
    at: 0,
    magic: '504b0304',
    advice: 'Unpack it, then give podres DIR or a file in it:\n  unzip FILE -d DIR',
  },
  { what: 'compressed with xz', at: 0, magic: 'fd377a585a00', advice: decompress('xz') },
  { what: 'compressed with zstd', at: 0, magic: '28b52ffd', advice: decompress('zstd') },
  { what: 'compressed with bzip2', at: 4, magic: '314159265359', advice: decompress('bzip2') },
];

export function foreignBytes(bytes: Buffer): Trouble | null {
  if (isTarHeader(bytes)) {
    const advice = "Give the archive's path as the SOURCE, or unpack it and give a file in it:\n  tar -xf FILE";
    return new Trouble('it is a tar archive', advice);
  }
  const packing = PACKINGS.find(({ at, magic }) => bytes.toString('hex', at, at + magic.length / 2) === magic);
  if (packing) return new Trouble(`it is ${packing.what}`, packing.advice);
  const head = bytes.toString('latin1', 0, 512);
  if (!/^(?:\0.{4,5})?\r\n/s.test(head) || !head.includes('\x12') || /(?<!\r)\n/.test(head.slice(6))) return null;
  return new Trouble(
    'it is protobuf that went through a terminal, which changed its bytes',
    'Capture it again without a terminal: `kubectl exec` without -t, or `ssh -T`.',
  );
}

export const FROM_KUBECTL = 'podres check --all-nodes --no-agent';

export const WHAT_IS_READ =
  "podres reads its snapshots, the kubelet's replies and checkpoints, and API objects as JSON or YAML. " +
  `To start from kubectl alone:\n  ${FROM_KUBECTL}`;

/** A whole document that is about something else, such as a list of Services. */
export class UnrelatedDocument extends Trouble {
  constructor(line: number) {
    super(`line ${line}: this document is not about a kubelet's pods`, WHAT_IS_READ);
  }
}

/** kubectl refuses the DRA kinds on a cluster that lacks them. */
export function askForObjects(hasDra: boolean): string {
  const dra = hasDra ? ',resourceclaims,resourceslices' : '';
  return [
    'Let podres ask the API server:',
    `  ${FROM_KUBECTL}`,
    'Or save the objects as JSON, and read that file:',
    `  kubectl get pods,nodes,events${dra} -A -o json > cluster.json && podres check cluster.json`,
  ].join('\n');
}

function asJson(head: string): string {
  return askForObjects(/\bDRIVER\b|resource\.k8s\.io|\ballocated,reserved\b|ResourceClaim/.test(head));
}

function askForContainers(): string {
  return `On the node, podres asks the runtime itself:\n  podres check\nOr save the containers as JSON, to give with --with:\n  ${INSPECT_ALL}`;
}

const TEXTS: { what: string; pattern: RegExp; advice(head: string): string }[] = [
  { what: 'the output of `kubectl describe`', pattern: DESCRIPTION, advice: asJson },
  {
    what: 'a table from `kubectl get`, which lacks what podres needs',
    pattern: /^(?:NAMESPACE\s+)?NAME\s+[A-Z]{3}/,
    advice: asJson,
  },
  {
    what: 'a journal with each entry on several lines',
    pattern: /^\s+"__(?:CURSOR|REALTIME_TIMESTAMP)" ?: /,
    advice: () => 'Save it without `-o json-pretty`:\n  journalctl -u kubelet > kubelet.log',
  },
  {
    what: "one of podres's own tables",
    pattern: /^(?:NODE +)?NAMESPACE +POD +CONTAINER/,
    advice: () => 'Save a node with `podres snapshot NAME`.',
  },
  {
    what: 'a table from `crictl`, which lacks what podres needs',
    pattern: /^(?:CONTAINER +IMAGE|POD ID +CREATED)/,
    advice: askForContainers,
  },
  {
    what: 'output of `crictl` that lacks what podres needs',
    // `ps` and `pods` as JSON or YAML, `inspectp`, and `inspect -o table`.
    pattern: /^(?: *"?state"?: "?(?:SANDBOX|CONTAINER)_|State: CONTAINER_)/,
    advice: askForContainers,
  },
];

const JSON_BEHIND_PREFIX =
  /^(.{0,300}?\d\d:\d\d:\d\d[^{\n]{0,200} )\{(?:"(?:kind|apiVersion|Data|policyName|version)"|$)/m;
const HEAD = 1024 * 1024;

/** For a text in which no dump was found. */
export function foreignText(text: string): Trouble | null {
  const head = text.slice(0, HEAD);
  const known = TEXTS.find(({ pattern }) => new RegExp(pattern.source, 'm').test(head));
  if (known) return new Trouble(`it is ${known.what}`, known.advice(head));
  const prefix = JSON_BEHIND_PREFIX.exec(head)?.[1];
  if (prefix === undefined) return null;
  return new Trouble(
    "it has JSON behind a log's prefix",
    `Save it with \`journalctl -o cat\`, or take the prefix off:\n  cut -c ${prefix.length + 1}- FILE > plain.json`,
  );
}
