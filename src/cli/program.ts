import { Command, Help, type Option } from 'commander';
import { description, version } from '../../package.json';
import { groupsOf } from '../model/collections.ts';
import type { ExitStatus } from '../model/trouble.ts';
import { wrap } from '../render/terminal.ts';
import type { CommandSpec, Context, Invocation } from './command.ts';
import type { Flag } from './flag-kinds.ts';
import { COMMANDS, OTHERS } from './table.ts';

interface Runner extends Pick<Invocation<never>, 'runAgain'> {
  finish(status: ExitStatus): void;
}

const MOST_CHOICES_SHOWN = 7;

const EXAMPLES = [
  'podres check',
  'podres list',
  'podres snapshot before && systemctl restart kubelet && podres diff before',
  "podres list -o json | jq -r '.pods[].name'",
];

function examplesText(examples: string[]): string {
  return `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`;
}

/** `--help` only names the flags that commands share. `podres help COMMAND` explains them too. */
function shortenHelp(command: Command, width: number): void {
  const shared = command.options.filter(({ helpGroupHeading }) => helpGroupHeading !== undefined);
  const groups = groupsOf(shared, ({ helpGroupHeading }) => helpGroupHeading).map((group) => {
    const names = group.map((option) => [option.short, option.long].filter(Boolean).join('|'));
    return `${group[0].helpGroupHeading}\n${wrap(names.join(' '), width, '  ')}`;
  });
  command.configureHelp({
    ...command.configureHelp(),
    visibleOptions: (each: Command) => new Help().visibleOptions(each).filter((option) => !shared.includes(option)),
  });
  if (groups.length > 0)
    command.addHelpText('after', `\n${groups.join('\n')}\n\n\`podres help ${command.name()}\` explains these too.`);
}

function define(command: Command, spec: CommandSpec<Flag[]>, context: Context, runner: Runner): void {
  const given: string[][] = [];
  command.description(`${spec.description}\n${examplesText(spec.examples)}`);
  for (const argument of spec.arguments()) command.addArgument(argument);
  for (const option of spec.flags) {
    command.addOption(option);
    command.on(`option:${option.name()}`, (...value: string[]) =>
      given.push([option.long ?? '', ...value.slice(0, option.required ? 1 : 0)]),
    );
  }
  command.action(async () => {
    const program = command.parent as Command;
    runner.finish(
      await spec.run({
        args: command.processedArgs,
        flags: command.opts(),
        given,
        context,
        program,
        runAgain: runner.runAgain,
      }),
    );
  });
}

/** Defining every command's flags would take a twentieth of a short run, so `argv` limits that to those it names. */
export async function buildProgram(argv: string[] | null, context: Context, runner: Runner): Promise<Command> {
  const { stdout, stderr } = context;
  const program = new Command('podres')
    .description(`${description}.`)
    .version(version, '-V, --version', 'print the version')
    .helpOption('-h, --help', 'print this help')
    .commandsGroup(OTHERS)
    .helpCommand('help [command]', "print a command's help")
    .addHelpText('after', `${examplesText(EXAMPLES)}\n\nExit status: 0 fine or the same, 1 findings, 2 trouble.`)
    .exitOverride()
    .configureOutput({
      writeOut: stdout.write,
      writeErr: stderr.write,
      // `run` reports usage errors, like every other error.
      outputError: () => {},
      getOutHelpWidth: () => stdout.columns() ?? 80,
      getErrHelpWidth: () => stderr.columns() ?? 80,
      getOutHasColors: () => false,
      getErrHasColors: () => false,
    })
    .configureHelp({
      subcommandTerm: (command: Command) => command.name(),
      optionDescription(option: Option): string {
        const isLong = (option.argChoices?.length ?? 0) > MOST_CHOICES_SHOWN;
        return isLong ? option.description : Help.prototype.optionDescription.call(this, option);
      },
    });

  for (const [name, { summary, group, load }] of Object.entries(COMMANDS)) {
    const command = program
      .command(name, { hidden: summary === null })
      .summary(summary ?? '')
      .helpGroup(group);
    if (!argv || argv.includes(name) || argv.includes('completion'))
      define(command, (await load()).command, context, runner);
    if (argv?.some((arg) => arg === '--help' || arg === '-h')) shortenHelp(command, stdout.columns() ?? 80);
  }
  return program;
}
