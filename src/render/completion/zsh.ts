import { shellWord } from '../../model/phrases.ts';
import type { CommandWords, FlagWords, Values } from './words.ts';

function action(values: Values): string {
  if (values === 'files') return '_files';
  return values === 'text' ? ' ' : `(${values.join(' ')})`;
}

function flagSpecs({ names, description, values }: FlagWords): string[] {
  const help = `[${description.replaceAll(/[[\]:\\]/g, '\\$&')}]`;
  return names.map((name) => {
    const joiner = name.startsWith('--') ? '=' : '+';
    return values ? `*${name}${joiner}${help}:value:${action(values)}` : `${name}${help}`;
  });
}

function commandCase({ name, flags, operands }: CommandWords): string {
  const specs = [...flags.flatMap(flagSpecs), `*:argument:${action(operands)}`];
  return `    ${name}) _arguments \\\n${specs.map((spec) => `      ${shellWord(spec)}`).join(' \\\n')} ;;`;
}

export function zshCompletion(commands: CommandWords[]): string {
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
${commands.map(commandCase).join('\n')}
  esac
}
# As a file on $fpath this is the function's body; sourced, it only registers the function.
if [[ $funcstack[1] == _podres ]]; then _podres "$@"; else compdef _podres podres; fi
`;
}
