// One incident as text: what happened, the devices in dispute, and the steps.
import { unique } from '../model/collections.ts';
import { someOf } from '../model/phrases.ts';
import type { DisputedDevice, Incident, RepairStep } from '../model/schema/incident.ts';
import type { Finding } from '../model/schema/report.ts';
import { type Column, drawTable, idShortener } from './table.ts';
import { printable, type Style, wrap } from './terminal.ts';

const INDENT = '  ';
const MOST_DEVICES = 4;
const LONGEST_COMMAND = 100;

function deviceLines(devices: DisputedDevice[], nameOf: (id: string) => string, style: Style): string[] {
  if (devices.length === 0) return [];
  const shown = style.wide || devices.length <= MOST_DEVICES ? devices : devices.slice(0, MOST_DEVICES / 2);
  const pods = (labels: string[]): string => someOf(labels, style.wide ? labels.length : 2) || 'nobody';
  const columns: Column<DisputedDevice>[] = [
    {
      header: 'RESOURCE',
      cell: ({ resource }: DisputedDevice) => resource,
      isShown: style.wide || unique(shown.map(({ resource }) => resource)).length > 1,
    },
    { header: 'DEVICE', cell: ({ id }: DisputedDevice) => nameOf(id) },
    { header: 'RUNS IN', cell: ({ given }: DisputedDevice) => pods(given) },
    { header: 'KUBELET RECORDS', cell: ({ recorded }: DisputedDevice) => pods(recorded) },
  ];
  const rest = shown.length < devices.length ? [`+${devices.length - shown.length} more: -o wide shows all.`] : [];
  const table = drawTable(columns, shown, { ...style, headers: true });
  return [...table.trimEnd().split('\n'), ...rest].map((line) => INDENT + line);
}

/** Shortens the table's device IDs in any text, so that each device has one name throughout. */
function renamer(devices: DisputedDevice[], { wide }: Style): (text: string) => string {
  const ids = new Set(devices.map(({ id }) => id));
  const nameOf = wide ? String : idShortener([...ids]);
  return (text: string): string =>
    text.replaceAll(/[^\s,]+/g, (word) => {
      const id = ids.has(word) ? word : word.slice(0, -1);
      return ids.has(id) ? nameOf(id) + word.slice(id.length) : word;
    });
}

export function storyLines({ details, devices }: Pick<Incident, 'details' | 'devices'>, style: Style): string[] {
  const renamed = renamer(devices, style);
  return [...details.map((each) => wrap(renamed(each), style.width, INDENT)), ...deviceLines(devices, renamed, style)];
}

/** Breaks a long command with backslashes, but never inside quotes, where that would change it. */
function commandLines(command: string, indent: string): string[] {
  const room = LONGEST_COMMAND - indent.length;
  const lines: string[] = [];
  for (const word of command.match(/(?:'[^']*'|"[^"]*"|\\.|[^ ])+/gs) ?? []) {
    const longer = `${lines.at(-1)} ${word}`;
    const staysOnLine = command.length <= room || longer.length + 2 <= room || word.length > room;
    if (lines.length > 0 && staysOnLine) lines[lines.length - 1] = longer;
    else lines.push(lines.length > 0 ? INDENT + word : word);
  }
  return lines.map((line, at) => printable(line) + (at < lines.length - 1 ? ' \\' : ''));
}

/** A saved node may have changed since. */
export function stepsHeading(isSaved: boolean, when = ''): string {
  return `  What to do${when}${isSaved ? ', if the node is still in this state' : ''}:`;
}

/** Each command gets its own lines, so that it can be copied. Steps with the same text share a number. */
export function stepLines(steps: RepairStep[], { width, paint }: Style): string[] {
  const hang = `${INDENT}   `;
  let number = 0;
  return steps.flatMap(({ text, command }, at) => {
    const isRepeat = text === steps[at - 1]?.text;
    if (!isRepeat) number++;
    return [
      ...(isRepeat ? [] : [`${`${number}.`.padStart(hang.length - 1)} ${wrap(text, width, hang).trimStart()}`]),
      ...(command === null ? [] : commandLines(command, hang).map((line) => hang + paint.strong(line))),
    ];
  });
}

/** A finding is one line, for grep, unless the terminal is too narrow for it. */
export function findingLines(finding: Finding, lead: string, isOfFleet: boolean, style: Style): string[] {
  const { severity, code, node, ids, hint } = finding;
  const { width, paint, wide } = style;
  const hang = INDENT + INDENT;
  const message = isOfFleet ? `${node}: ${finding.message}` : finding.message;
  const fits = `${lead}${severity} ${code} ${message}`.length <= (width ?? Number.POSITIVE_INFINITY);
  const rest = fits ? ` ${printable(message)}` : `\n${wrap(message, width, hang)}`;
  return [
    `${lead}${paint[severity](severity.toUpperCase())} ${code}${rest}`,
    ...(wide && ids.some((id) => !message.includes(id)) ? [wrap(`IDs: ${ids.join(' ')}`, width, hang)] : []),
    ...(wide ? [paint.faint(wrap(`Hint: ${hint}`, width, hang))] : []),
  ];
}
