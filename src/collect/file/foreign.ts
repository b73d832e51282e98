// Files that podres does not read. Each is named as what it is, with the command that gives a file that podres reads.
import { isTarHeader } from '../../formats/bytes.ts';
import { DESCRIPTION } from '../../formats/finders.ts';
import { INSPECT_ALL } from '../../model/remedy-context.ts';
import { Trouble } from '../../model/trouble.ts';

const decompress = (program: string): string =>
  `Decompress it, then give podres the result, which may be a .tar:\n  ${program} -dk FILE`;

/** What the file is, its first bytes in hexadecimal, and the advice. */
const BINARIES: [string, RegExp, string][] = [
  ['a zip archive', /^504b0304/, 'Unpack it, then give podres DIR or a file in it:\n  unzip FILE -d DIR'],
  ['compressed with xz', /^fd377a585a00/, decompress('xz')],
  ['compressed with zstd', /^28b52ffd/, decompress('zstd')],
  ['compressed with bzip2', /^.{8}314159265359/, decompress('bzip2')],
  ['UTF-16 without a byte-order mark', /^(?:(?!00)..00){4}/, 'Convert it:\n  iconv -f UTF-16LE -t UTF-8 FILE > plain'],
  ['UTF-16 without a byte-order mark', /^(?:00(?!00)..){4}/, 'Convert it:\n  iconv -f UTF-16BE -t UTF-8 FILE > plain'],
];
const CAPTURE_AGAIN =
  'A node without pods would have given {}. Capture it again, and look at what that command prints on stderr.';
const GIVE_ARCHIVE = "Give the archive's path as the SOURCE, or unpack it and give a file in it:\n  tar -xf FILE";
const USE_NO_TERMINAL = 'Capture it again without a terminal: `kubectl exec` without -t, or `ssh -T`.';

export function refuseForeignBytes(bytes: Buffer): void {
  if (bytes.length === 0) throw new Trouble('it has 0 bytes: the capture failed', CAPTURE_AGAIN);
  if (isTarHeader(bytes)) throw new Trouble('it is a tar archive', GIVE_ARCHIVE);
  const [what, , advice] = BINARIES.find(([, magic]) => magic.test(bytes.toString('hex', 0, 10))) ?? [];
  if (what) throw new Trouble(`it is ${what}`, advice);
  const head = bytes.toString('latin1', 0, 512);
  if (/^(?:\0.{4,5})?\r\n/s.test(head) && head.includes('\x12') && !/(?<!\r)\n/.test(head.slice(6)))
    throw new Trouble('it is protobuf that went through a terminal, which changed its bytes', USE_NO_TERMINAL);
}

export const FROM_KUBECTL = 'podres check --all-nodes --no-agent';

const WHAT_IS_READ =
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
  const save = `kubectl get pods,nodes,events${dra} -A -o json > cluster.json && podres check cluster.json`;
  return `Let podres ask the API server:\n  ${FROM_KUBECTL}\nOr save the objects as JSON, and read that file:\n  ${save}`;
}

function askForJson(head: string): string {
  return askForObjects(/\bDRIVER\b|resource\.k8s\.io|\ballocated,reserved\b|ResourceClaim/.test(head));
}

const ASK_FOR_CONTAINERS = `On the node, podres asks the runtime itself:\n  podres check\nOr save the containers as JSON, to give with --with:\n  ${INSPECT_ALL}`;

const SAVE_JOURNAL = 'Save it without `-o json-pretty`:\n  journalctl -u kubelet > kubelet.log';
const SAVE_NODE = 'Save a node with `podres snapshot NAME`.';
/** `ps` and `pods` as JSON or YAML, `inspectp`, and `inspect -o table`. */
const CRICTL_STATE = /^(?: *"?state"?: "?(?:SANDBOX|CONTAINER)_|State: CONTAINER_)/;

/** What the text is, the line that shows it, and the advice. */
const TEXTS: [string, RegExp, string | ((head: string) => string)][] = [
  ['the output of `kubectl describe`', DESCRIPTION, askForJson],
  ['a table from `kubectl get`, which lacks what podres needs', /^(?:NAMESPACE\s+)?NAME\s+[A-Z]{3}/, askForJson],
  ['a journal with each entry on several lines', /^\s+"__(?:CURSOR|REALTIME_TIMESTAMP)" ?: /, SAVE_JOURNAL],
  ["one of podres's own tables", /^(?:NODE +)?NAMESPACE +POD +CONTAINER/, SAVE_NODE],
  ['a table from `crictl`, which lacks what podres needs', /^(?:CONTAINER +IMAGE|POD ID +CREATED)/, ASK_FOR_CONTAINERS],
  ['output of `crictl` that lacks what podres needs', CRICTL_STATE, ASK_FOR_CONTAINERS],
];

const JSON_BEHIND_PREFIX =
  /^(.{0,300}?\d\d:\d\d:\d\d[^{\n]{0,200} )\{(?:"(?:kind|apiVersion|Data|policyName|version)"|$)/m;

/** For a text in which no dump was found. `unrelatedLine` is that of its first document. */
export function whyUnknown(text: string, unrelatedLine: number | null): Trouble {
  if (text.trim() === '') return new Trouble('it has only white space', WHAT_IS_READ);
  const head = text.slice(0, 1024 * 1024);
  const [what, , advice] = TEXTS.find(([, { source }]) => new RegExp(source, 'm').test(head)) ?? [];
  if (advice) return new Trouble(`it is ${what}`, typeof advice === 'string' ? advice : advice(head));
  const prefix = JSON_BEHIND_PREFIX.exec(head)?.[1];
  const cutIt = `Save it with \`journalctl -o cat\`, or take the prefix off:\n  cut -c ${(prefix?.length ?? 0) + 1}- FILE > plain.json`;
  if (prefix) return new Trouble("it has JSON behind a log's prefix", cutIt);
  if (unrelatedLine !== null) return new UnrelatedDocument(unrelatedLine);
  return new Trouble('no line of it begins a dump that podres knows', WHAT_IS_READ);
}
