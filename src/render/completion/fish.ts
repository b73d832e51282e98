import type { CommandWords, FlagWords, Values } from './words.ts';

function quoted(text: string): string {
  return `'${text.replaceAll(/['\\]/g, '\\$&')}'`;
}

function offer(values: Values): string {
  if (values === 'files') return '-F';
  return values === 'text' ? '-f' : `-f -a ${quoted(values.join(' '))}`;
}

function flagRule({ names, description, values }: FlagWords): string {
  const spellings = names.map((name) => (name.startsWith('--') ? `-l ${name.slice(2)}` : `-s ${name.slice(1)}`));
  return [...spellings, ...(values ? ['-r', offer(values)] : []), '-d', quoted(description)].join(' ');
}

export function fishCompletion(commands: CommandWords[]): string {
  const rules = commands.flatMap(({ name, summary, flags, operands }) => [
    `-n __fish_use_subcommand -a ${name} -d ${quoted(summary)}`,
    ...[offer(operands), ...flags.map(flagRule)].map((rule) => `-n '__fish_seen_subcommand_from ${name}' ${rule}`),
  ]);
  return ['-f', ...rules].map((rule) => `complete -c podres ${rule}\n`).join('');
}
