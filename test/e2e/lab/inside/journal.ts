// Real journal files under /var/log/journal, made from the kubelet's log.
import { execFileSync } from 'node:child_process';
import { closeSync, fstatSync, mkdirSync, openSync, readFileSync, readSync } from 'node:fs';
import { NODE } from '../names.ts';
import { logOf } from './programs.ts';
import { BOOT_ID_FILE } from './settings.ts';

const WRITER = '/lib/systemd/systemd-journal-remote';
const FOLLOW_MS = 200;
/** Month, day, time, microseconds and process. The sandbox's time zone is UTC. */
const KLOG_HEADER = /^[IWEF](\d\d)(\d\d) (\d\d:\d\d:\d\d)\.(\d{6}) +(\d+) /;

let bytesWritten = 0;
let last = { microseconds: 0, pid: '1' };
let boots: { fromByte: number; id: string }[] = [];
let follower: NodeJS.Timeout | undefined;

/** For a log that has just been emptied. With `follow`, the journal keeps up with the log by itself. */
export function resetJournal(follow: boolean): void {
  clearInterval(follower);
  follower = follow ? setInterval(writeJournal, FOLLOW_MS) : undefined;
  bytesWritten = 0;
  boots = [];
  noteBoot();
}

/** The lines from here on belong to the node's present boot ID. */
export function noteBoot(): void {
  const id = readFileSync(BOOT_ID_FILE, 'utf8').replace(/\W/g, '');
  boots.push({ fromByte: bytesWritten + unwrittenLog().length, id });
}

/** Adds what the kubelet has logged since the last call. */
export function writeJournal(): void {
  const text = unwrittenLog();
  const entries = text
    .toString('latin1', 0, text.lastIndexOf('\n') + 1)
    .split('\n')
    .slice(0, -1)
    .map((line) => {
      const entry = entryOf(line);
      bytesWritten += line.length + 1;
      return entry;
    });
  if (entries.length === 0) return;
  const dir = `/var/log/journal/${readFileSync('/etc/machine-id', 'utf8').trim()}`;
  mkdirSync(dir, { recursive: true });
  const input = Buffer.from(entries.join(''), 'latin1');
  execFileSync(WRITER, [`--output=${dir}/system.journal`, '-'], { input, stdio: 'pipe' });
}

/** In the journal's export format. A line that continues a message has no header of its own. */
function entryOf(line: string): string {
  const [, month, day, time, fraction, pid] = KLOG_HEADER.exec(line) ?? [];
  const logged = Date.parse(`${new Date().getUTCFullYear()}-${month}-${day}T${time}Z`) * 1000 + Number(fraction);
  // Two threads can write their lines out of order, but a journal's time never goes back.
  last = { microseconds: Math.max(last.microseconds + 1, logged || 0), pid: pid ?? last.pid };
  const fields = {
    __REALTIME_TIMESTAMP: last.microseconds,
    __MONOTONIC_TIMESTAMP: last.microseconds,
    _BOOT_ID: boots.findLast(({ fromByte }) => fromByte <= bytesWritten)?.id,
    _HOSTNAME: NODE,
    _SYSTEMD_UNIT: 'kubelet.service',
    _PID: last.pid,
    SYSLOG_IDENTIFIER: 'kubelet',
    MESSAGE: line,
  };
  return `${Object.entries(fields)
    .map(([name, value]) => `${name}=${value}\n`)
    .join('')}\n`;
}

function unwrittenLog(): Buffer {
  const file = openSync(logOf('kubelet'), 'r');
  const bytes = Buffer.alloc(fstatSync(file).size - bytesWritten);
  readSync(file, bytes, { position: bytesWritten });
  closeSync(file);
  return bytes;
}
