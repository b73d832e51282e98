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

const AS_JSON = 'Give the objects as JSON:\n  kubectl get pods -A -o json > pods.json';

const TEXTS = [
  { what: 'the output of `kubectl describe`', pattern: DESCRIPTION, advice: AS_JSON },
  {
    what: 'a table from `kubectl get`, which lacks what podres needs',
    pattern: /^(?:NAMESPACE\s+)?NAME\s+[A-Z]{3}/,
    advice: AS_JSON,
  },
  {
    what: "one of podres's own tables",
    pattern: /^(?:NODE +)?NAMESPACE +POD +CONTAINER/,
    advice: 'Save a node with `podres snapshot NAME`.',
  },
  {
    what: 'a table from `crictl`, which lacks what podres needs',
    pattern: /^(?:CONTAINER +IMAGE|POD ID +CREATED)/,
    advice: `Give the containers as JSON:\n  ${INSPECT_ALL}`,
  },
];

const JSON_BEHIND_PREFIX =
  /^(.{0,300}?\d\d:\d\d:\d\d[^{\n]{0,200} )\{(?:"(?:kind|apiVersion|Data|policyName|version)"|$)/m;
const HEAD = 1024 * 1024;

/** For a text in which no dump was found. */
export function foreignText(text: string): Trouble | null {
  const head = text.slice(0, HEAD);
  const known = TEXTS.find(({ pattern }) => new RegExp(pattern.source, 'm').test(head));
  if (known) return new Trouble(`it is ${known.what}`, known.advice);
  const prefix = JSON_BEHIND_PREFIX.exec(head)?.[1];
  if (prefix === undefined) return null;
  return new Trouble(
    "it has JSON behind a log's prefix",
    `Save it with \`journalctl -o cat\`, or take the prefix off:\n  cut -c ${prefix.length + 1}- FILE > plain.json`,
  );
}
