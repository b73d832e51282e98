import { Argument } from 'commander';
import { bashCompletion } from '../../render/completion/bash.ts';
import { fishCompletion } from '../../render/completion/fish.ts';
import { type CommandWords, wordsOf } from '../../render/completion/words.ts';
import { zshCompletion } from '../../render/completion/zsh.ts';
import type { CommandSpec, Invocation } from '../command.ts';
import { type ExitStatus, FINE } from '../context.ts';
import { checkedChoice } from '../flag-kinds.ts';

const WRITERS: Record<string, (commands: CommandWords[]) => string> = {
  bash: bashCompletion,
  zsh: zshCompletion,
  fish: fishCompletion,
};
const SHELLS = Object.keys(WRITERS);

async function completion({ args: [shell = ''], program, context }: Invocation<object>): Promise<ExitStatus> {
  context.stdout.write(WRITERS[shell]?.(wordsOf(program)) ?? '');
  return FINE;
}

export const command: CommandSpec<[]> = {
  description: 'Print the script that completes commands, flags and their values in a shell.',
  examples: ['source <(podres completion bash)', 'source <(podres completion zsh)', 'podres completion fish | source'],
  arguments: () => [
    new Argument('<shell>', 'the shell').choices(SHELLS).argParser((text) => checkedChoice(text, SHELLS)),
  ],
  flags: [],
  run: completion,
};
