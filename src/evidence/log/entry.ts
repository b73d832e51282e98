// Parses one line of a kubelet's log: klog text or JSON, with any prefix that a journal or a runtime added.
import { unescapeGo } from '../../formats/text.ts';
import { isTree, type Tree } from '../../formats/tree.ts';

export interface LogLine {
  host: string | null;
  pid: string | null;
  time: string | null;
  /** The message and its keys, as klog writes them. */
  text: string;
}

const KLOG_HEADER = /[IWEF](\d\d)(\d\d) (\d\d:\d\d:\d\d\.\d{3})\d* +(\d+) \S+:\d+\] /;
/** After a time: `worker-a kubelet[4121]: `. */
const JOURNAL_PREFIX = /(?:^|:\d\d\S* |\] )([\w.-]+) [\w.-]+\[(\d+)\]: /;
/** `journalctl -o json-seq` and `json-sse` put something before each object. */
const JSON_OPENING = /^(?:\p{Cc}|data: )?\{/u;
/** k0s quotes the lines of each program that it runs. */
const K0S_LINE = / msg="(?=[IWEF]\d{4} |\{)/;
/** klog indents each line of a value that has several, such as a probe's output. rsyslog writes that tab as #011. */
const QUOTED = /(?:^|: |std\w+ [FP] )(?:\t|#011)|\]: \s/;
const LONGEST_PREFIX = 400;

function textOf(value: unknown): string | null {
  return typeof value === 'string' ? value : null;
}

function parseObject(json: string): Tree {
  try {
    const value: unknown = JSON.parse(json);
    return isTree(value) ? value : {};
  } catch {
    return {};
  }
}

function fromJson({ ts, msg, ...keys }: Tree): Pick<LogLine, 'time' | 'text'> {
  const pairs = Object.entries(keys).map(([key, value]) => {
    const plain = isTree(value) && 'name' in value ? [value.namespace, value.name].filter(Boolean).join('/') : value;
    return `${key}=${JSON.stringify(plain)}`;
  });
  const time = typeof ts === 'number' ? (new Date(ts).toJSON()?.slice(-19, -1) ?? null) : null;
  return { time, text: [JSON.stringify(msg), ...pairs].join(' ') };
}

export function logLineOf(line: string): LogLine {
  const head = line.slice(0, LONGEST_PREFIX);
  const header = KLOG_HEADER.exec(head);
  const prefix = head.slice(0, header?.index);
  const journal = JOURNAL_PREFIX.exec(prefix);
  const source = { host: journal?.[1] ?? null, pid: journal?.[2] ?? null };
  if (QUOTED.test(prefix.replace(/[{"].*/, ''))) return { ...source, time: null, text: '' };

  const opening = JSON_OPENING.exec(line)?.[0];
  const tree = opening ? parseObject(line.slice(opening.length - 1)) : {};
  // `journalctl -o json` and Docker's log files wrap the line.
  const wrapped = textOf(tree.MESSAGE ?? tree.log);
  if (wrapped) return { ...logLineOf(wrapped), host: textOf(tree._HOSTNAME) };
  if (K0S_LINE.test(head)) {
    const { msg = '', component = 'kubelet' } = keysOf(line);
    return { ...logLineOf(component === 'kubelet' ? msg : ''), host: source.host };
  }
  const json = prefix.indexOf('{"ts":');
  if (json >= 0 || 'msg' in tree) return { ...source, ...fromJson(json > 0 ? parseObject(line.slice(json)) : tree) };
  const last = header ?? journal;
  return {
    host: source.host,
    pid: header?.[4] ?? source.pid,
    time: header && `${header[1]}-${header[2]}T${header[3]}`,
    // Without a header, an indented line continues the line above, and so matches no known line.
    text: line.slice(last ? last.index + last[0].length : 0).trimEnd(),
  };
}

const PAIR = /(?:^| )(\w+)=(?:"([^"\\]*(?:\\.[^"\\]*)*)"?|(\S*))/g;

export type Keys = Record<string, string | undefined>;

export function keysOf(text: string): Keys {
  const pairs = [...text.matchAll(PAIR)];
  return Object.fromEntries(pairs.map(([, key, quoted, bare]) => [key, bare ?? unescapeGo(quoted ?? '')]));
}
