// From arguments to an exit status. Every error is reported here.
import { type Command, CommanderError } from 'commander';
import { STDIN_PATH } from '../model/limits.ts';
import { causeOf, type ExitStatus, FINE, TROUBLE, Trouble } from '../model/trouble.ts';
import { troubleText } from '../render/terminal.ts';
import type { Context } from './command.ts';
import { buildProgram } from './program.ts';

/** kubectl takes flags before the command too, and commander would take `-@v1` for a flag. */
function rearranged(argv: string[], program: Command): string[] {
  const args = argv.map((arg) => (arg.startsWith('-@') ? STDIN_PATH + arg.slice(1) : arg));
  if (!args[0]?.startsWith('-')) return args;
  const options = program.commands.flatMap((command) => command.options);
  const takesValue = (arg = ''): boolean =>
    options.some(({ required, long, short }) => required && [long, short].includes(arg));
  const at = args.findIndex((arg, index) => !arg.startsWith('-') && !takesValue(args[index - 1]));
  return at < 0 ? args : [...args.slice(at, at + 1), ...args.toSpliced(at, 1)];
}

/** An empty filter would hide every finding, and an empty --context would read whichever cluster is current. */
function refuseEmptyValues(args: string[]): void {
  const at = args.findIndex((arg) => /^(--[\w-]+=)?$/.test(arg));
  if (at < 0) return;
  const flag = /^--?[A-Za-z][\w-]*(?==?$)/.exec(args[at] || (args[at - 1] ?? ''))?.[0];
  throw new Trouble(
    flag ? `the value after ${flag} is empty` : 'an argument is empty',
    'A shell variable may be unset. Give a value, or leave it out.',
  );
}

function usageTrouble({ message }: CommanderError, command: Command | undefined): Trouble {
  const [, cause = message, rest] =
    /^error: (.*?)(?:(?:\. |\n)(.*?)\.?)?$/s.exec(message.replace(/\((Did you .*)\)$/, '$1')) ?? [];
  const help = `See \`podres ${command ? `${command.name()} ` : ''}--help\`.`;
  return new Trouble(cause, rest ? `${rest}${rest.endsWith('?') ? '' : '.'} ${help}` : help);
}

/** A flag of another command is not a typo, so suggesting the nearest spelling would mislead. */
async function misplacedFlag(
  { message }: CommanderError,
  command: Command | undefined,
  context: Context,
): Promise<Trouble | null> {
  const flag = /unknown option '([^'=]+)/.exec(message)?.[1];
  if (!command || flag === undefined) return null;
  const program = await buildProgram(null, context, { runAgain: run, finish: () => {} });
  const commands = program.createHelp().visibleCommands(program);
  const takers = commands.filter(({ options }) => options.some(({ long, short }) => [long, short].includes(flag)));
  if (takers.length === 0) return null;
  const advice = `It is a flag of ${takers.map((each) => each.name()).join(', ')}. Usage: podres ${command.name()} ${command.usage()}`;
  return new Trouble(`${command.name()} does not take ${flag}`, advice);
}

async function asTrouble(error: unknown, command: Command | undefined, context: Context): Promise<Trouble> {
  if (error instanceof Trouble) return error;
  if (error instanceof CommanderError)
    return (await misplacedFlag(error, command, context)) ?? usageTrouble(error, command);
  const advice = 'This is a bug in podres. Please report it, with the output of a run with PODRES_DEBUG=1.';
  return new Trouble(`unexpected failure: ${causeOf(error)}`, advice);
}

export async function run(argv: string[], context: Context): Promise<ExitStatus> {
  let status: ExitStatus = FINE;
  const program = await buildProgram(argv, context, {
    runAgain: run,
    finish(result: ExitStatus): void {
      status = result;
    },
  });
  const args = rearranged(argv, program);
  try {
    refuseEmptyValues(args);
    await program.parseAsync(args, { from: 'user' });
    return status;
  } catch (error) {
    const hasPrinted = error instanceof CommanderError && /^commander\.(help|version)/.test(error.code);
    if (hasPrinted) return error.exitCode === 0 ? FINE : TROUBLE;
    if (context.env.PODRES_DEBUG && error instanceof Error) context.stderr.write(`${error.stack}\n`);
    const command = program.commands.find((each) => each.name() === args[0]);
    context.stderr.write(troubleText(await asTrouble(error, command, context), context.stderr.columns()));
    return TROUBLE;
  }
}
