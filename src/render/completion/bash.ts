import type { CommandWords, Values } from './words.ts';

function offer(values: Values): string {
  if (values === 'files') return 'compopt -o default 2>/dev/null';
  return values === 'text' ? ':' : `words="${values.join(' ')}"`;
}

function commandCase({ name, flags, operands }: CommandWords): string {
  const valueCases = flags.flatMap(({ names, values }) =>
    values ? [`        ${names.join('|')}) ${offer(values)} ;;`] : [],
  );
  const allFlags = flags.flatMap(({ names }) => names);
  return [
    `    ${name})`,
    '      case $previous in',
    ...valueCases,
    `        *) if [[ $current == -* ]]; then ${offer(allFlags)}; else ${offer(operands)}; fi ;;`,
    '      esac ;;',
  ].join('\n');
}

export function bashCompletion(commands: CommandWords[]): string {
  return `_podres() {
  local current=\${COMP_WORDS[COMP_CWORD]} previous=\${COMP_WORDS[COMP_CWORD-1]} words=
  # bash splits --flag=value at the equals sign.
  if [[ $current == = ]]; then current=; elif [[ $previous == = ]]; then previous=\${COMP_WORDS[COMP_CWORD-2]}; fi
  if ((COMP_CWORD == 1)); then
    ${offer([...commands.map(({ name }) => name), '--help', '--version'])}
  else case \${COMP_WORDS[1]} in
${commands.map(commandCase).join('\n')}
  esac; fi
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}
complete -F _podres podres
`;
}
