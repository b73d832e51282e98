// Files that podres does not read. Each is named as what it is, with the command that gives a file that podres reads.
import { isTarHeader } from '../../formats/bytes.ts';
import { DESCRIPTION } from '../../formats/finders.ts';
import { INSPECT_ALL } from '../../model/remedy-context.ts';
import { Trouble } from '../../model/trouble.ts';

/** By the first bytes, in hexadecimal. */
const COMPRESSORS = { xz: /^fd377a585a00/, zstd: /^28b52ffd/, bzip2: /^.{8}314159265359/ };

export function refuseForeignBytes(bytes: Buffer): void {
  if (bytes.length === 0) {
    const advice =
      'A node without pods would have given {}. Capture it again, and look at what that command prints on stderr.';
    throw new Trouble('it has 0 bytes: the capture failed', advice);
  }
  if (isTarHeader(bytes)) {
    const advice = "Give the archive's path as the SOURCE, or unpack it and give a file in it:\n  tar -xf FILE";
    throw new Trouble('it is a tar archive', advice);
  }
  const magic = bytes.toString('hex', 0, 10);
  if (magic.startsWith('504b0304'))
    throw new Trouble('it is a zip archive', 'Unpack it, then give podres DIR or a file in it:\n  unzip FILE -d DIR');
  const [program] = Object.entries(COMPRESSORS).find(([, pattern]) => pattern.test(magic)) ?? [];
  const advice = `Decompress it, then give podres the result, which may be a .tar:\n  ${program} -dk FILE`;
  if (program) throw new Trouble(`it is compressed with ${program}`, advice);
  const head = bytes.toString('latin1', 0, 512);
  if (/^\0?(?:[^\0]\0){4}/.test(head)) {
    const encoding = head.startsWith('\0') ? 'UTF-16BE' : 'UTF-16LE';
    throw new Trouble(
      'it is UTF-16 without a byte-order mark',
      `Convert it:\n  iconv -f ${encoding} -t UTF-8 FILE > plain`,
    );
  }
  if (!/^(?:\0.{4,5})?\r\n/s.test(head) || !head.includes('\x12') || /(?<!\r)\n/.test(head.slice(6))) return;
  throw new Trouble(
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

/** For a text in which no dump was found. */
export function foreignText(text: string): Trouble | null {
  const head = text.slice(0, 1024 * 1024);
  const [what, , advice] = TEXTS.find(([, { source }]) => new RegExp(source, 'm').test(head)) ?? [];
  if (advice) return new Trouble(`it is ${what}`, typeof advice === 'string' ? advice : advice(head));
  const prefix = JSON_BEHIND_PREFIX.exec(head)?.[1];
  if (prefix === undefined) return null;
  return new Trouble(
    "it has JSON behind a log's prefix",
    `Save it with \`journalctl -o cat\`, or take the prefix off:\n  cut -c ${prefix.length + 1}- FILE > plain.json`,
  );
}
