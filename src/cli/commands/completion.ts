// `podres completion`: prints a shell completion script.

import { Argument } from 'commander';
import { type ExitStatus, FINE } from '../../model/trouble.ts';
import { completionScript, SHELLS } from '../../render/completion.ts';
import type { CommandSpec, Invocation } from '../command.ts';
import { checkedChoice } from '../flag-kinds.ts';

async function completion({ args: [shell = ''], program, context }: Invocation<object>): Promise<ExitStatus> {
  context.stdout.write(completionScript(shell, program));
  return FINE;
}

export const command: CommandSpec<[]> = {
  description: 'Print a shell completion script for commands, flags and their values.',
  examples: ['source <(podres completion bash)', 'source <(podres completion zsh)', 'podres completion fish | source'],
  arguments: () => [
    new Argument('<shell>', 'the shell').choices(SHELLS).argParser((text) => checkedChoice(text, SHELLS)),
  ],
  flags: [],
  run: completion,
};
