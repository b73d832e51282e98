// The completion scripts for bash, zsh and fish, made from the definitions of the commands.

import type { Argument, Command, Option } from 'commander';
import { shellWord } from '../model/phrases.ts';

/** A list of choices, file names, or text that cannot be guessed. */
type Values = string[] | 'files' | 'text';

interface FlagWords {
  names: string[];
  description: string;
  /** Null for a flag without a value. */
  values: Values | null;
}

interface CommandWords {
  name: string;
  summary: string;
  flags: FlagWords[];
  operands: Values;
}

function flagOf({ short, long, description, required, argChoices, flags }: Option): FlagWords {
  const values = argChoices ?? (/<(path|dir|file|source)>/.test(flags) ? 'files' : 'text');
  return { names: [short, long].filter((name) => name !== undefined), description, values: required ? values : null };
}

function operandsOf(operands: readonly Argument[]): Values {
  const takesFiles = operands.some((operand) => /^(source|before|after|name)$/.test(operand.name()));
  return operands[0]?.argChoices ?? (takesFiles ? 'files' : 'text');
}

function wordsOf(program: Command): CommandWords[] {
  const help = program.createHelp();
  const commands = help.visibleCommands(program);
  return commands.map((command) => ({
    name: command.name(),
    summary: command.summary() || command.description(),
    flags: help.visibleOptions(command).map(flagOf),
    operands: command.name() === 'help' ? commands.map((each) => each.name()) : operandsOf(command.registeredArguments),
  }));
}

function bashOffer(values: Values): string {
  if (values === 'files') return 'compopt -o default 2>/dev/null';
  return values === 'text' ? ':' : `words="${values.join(' ')}"`;
}

function bashCase({ name, flags, operands }: CommandWords): string {
  const valueCases = flags.flatMap(({ names, values }) =>
    values ? [`        ${names.join('|')}) ${bashOffer(values)} ;;`] : [],
  );
  const allFlags = flags.flatMap(({ names }) => names);
  return [
    `    ${name})`,
    '      case $previous in',
    ...valueCases,
    `        *) if [[ $current == -* ]]; then ${bashOffer(allFlags)}; else ${bashOffer(operands)}; fi ;;`,
    '      esac ;;',
  ].join('\n');
}

function bashCompletion(commands: CommandWords[]): string {
  return `_podres() {
  local current=\${COMP_WORDS[COMP_CWORD]} previous=\${COMP_WORDS[COMP_CWORD-1]} words=
  # bash splits --flag=value at the equals sign.
  if [[ $current == = ]]; then current=; elif [[ $previous == = ]]; then previous=\${COMP_WORDS[COMP_CWORD-2]}; fi
  if ((COMP_CWORD == 1)); then
    ${bashOffer([...commands.map(({ name }) => name), '--help', '--version'])}
  else case \${COMP_WORDS[1]} in
${commands.map(bashCase).join('\n')}
  esac; fi
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}
complete -F _podres podres
`;
}

function zshOffer(values: Values): string {
  if (values === 'files') return '_files';
  return values === 'text' ? ' ' : `(${values.join(' ')})`;
}

function zshFlag({ names, description, values }: FlagWords): string[] {
  const help = `[${description.replaceAll(/[[\]:\\]/g, '\\$&')}]`;
  return names.map((name) => {
    const joiner = name.startsWith('--') ? '=' : '+';
    return values ? `*${name}${joiner}${help}:value:${zshOffer(values)}` : `${name}${help}`;
  });
}

function zshCase({ name, flags, operands }: CommandWords): string {
  const specs = [...flags.flatMap(zshFlag), `*:argument:${zshOffer(operands)}`];
  return `    ${name}) _arguments \\\n${specs.map((spec) => `      ${shellWord(spec)}`).join(' \\\n')} ;;`;
}

function zshCompletion(commands: CommandWords[]): string {
  return `#compdef podres
_podres() {
  if (( CURRENT == 2 )); then
    local -a podres_commands=(
${commands.map(({ name, summary }) => `      ${shellWord(`${name}:${summary}`)}`).join('\n')}
    )
    _describe command podres_commands
    return
  fi
  shift words
  (( CURRENT-- ))
  case $words[1] in
${commands.map(zshCase).join('\n')}
  esac
}
# As a file on $fpath this is the function's body; sourced, it only registers the function.
if [[ $funcstack[1] == _podres ]]; then _podres "$@"; else compdef _podres podres; fi
`;
}

function fishQuoted(text: string): string {
  return `'${text.replaceAll(/['\\]/g, '\\$&')}'`;
}

function fishOffer(values: Values): string {
  if (values === 'files') return '-F';
  return values === 'text' ? '-f' : `-f -a ${fishQuoted(values.join(' '))}`;
}

function fishFlag({ names, description, values }: FlagWords): string {
  const spellings = names.map((name) => (name.startsWith('--') ? `-l ${name.slice(2)}` : `-s ${name.slice(1)}`));
  return [...spellings, ...(values ? ['-r', fishOffer(values)] : []), '-d', fishQuoted(description)].join(' ');
}

function fishCompletion(commands: CommandWords[]): string {
  const rules = commands.flatMap(({ name, summary, flags, operands }) => [
    `-n __fish_use_subcommand -a ${name} -d ${fishQuoted(summary)}`,
    ...[fishOffer(operands), ...flags.map(fishFlag)].map((rule) => `-n '__fish_seen_subcommand_from ${name}' ${rule}`),
  ]);
  return ['-f', ...rules].map((rule) => `complete -c podres ${rule}\n`).join('');
}

const WRITERS = { bash: bashCompletion, zsh: zshCompletion, fish: fishCompletion };
export const SHELLS = Object.keys(WRITERS);

export function completionScript(shell: string, program: Command): string {
  return WRITERS[shell as keyof typeof WRITERS](wordsOf(program));
}
