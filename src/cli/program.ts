// The list of commands, and the commander program with its help.

import { Command, Help, type Option } from 'commander';
import { description, version } from '../../package.json';
import { groupsOf } from '../model/collections.ts';
import type { ExitStatus } from '../model/trouble.ts';
import { wrap } from '../render/terminal.ts';
import type { CommandSpec, Context, Invocation } from './command.ts';
import type { Flag } from './flag-kinds.ts';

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
    command.addHelpText('after', `\n${groups.join('\n')}\n\n\`podres help ${command.name()}\` explains these flags.`);
}

function define(command: Command, spec: CommandSpec<Flag[]>, context: Context, runner: Runner): void {
  const typedFlags: string[][] = [];
  command.description(`${spec.description}\n${examplesText(spec.examples)}`);
  for (const argument of spec.arguments?.() ?? []) command.addArgument(argument);
  for (const option of spec.flags) {
    command.addOption(option);
    command.on(`option:${option.name()}`, (...value: string[]) =>
      typedFlags.push([option.long ?? '', ...value.slice(0, option.required ? 1 : 0)]),
    );
  }
  command.action(async () => {
    const program = command.parent as Command;
    const commandLine = [command.name(), ...command.args];
    const parsed = { args: command.processedArgs, commandLine, flags: command.opts(), typedFlags };
    runner.finish(await spec.run({ ...parsed, context, program, runAgain: runner.runAgain }));
  });
}

/** Only the commands named in `argv` are defined in full. Defining all would take a twentieth of a short run. */
export async function buildProgram(argv: string[] | null, context: Context, runner: Runner): Promise<Command> {
  const { stdout, stderr } = context;
  const program = new Command('podres')
    .description(`${description}.`)
    .version(version, '-V, --version', 'print the version')
    .helpOption('-h, --help', 'print this help')
    .commandsGroup(OTHERS)
    .helpCommand('help [command]', "print a command's help")
    .addHelpText(
      'after',
      `${examplesText(EXAMPLES)}\n\nExit status: 0 nothing found, 1 problems or differences found, 2 error.`,
    )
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

  for (const [name, [group, summary, load]] of Object.entries(COMMANDS)) {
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

/** A command's heading and summary in `--help`, and its code. A null summary hides it. */
type Listed = [group: string, summary: string | null, load: () => Promise<{ command: CommandSpec<Flag[]> }>];

const EVERYDAY = 'Everyday commands:';
const OVER_TIME = 'Across a restart, or over time:';
const OTHERS = 'Setting up and testing:';

/** Each is loaded only when it is named, which keeps `--help` and `list` quick. */
const COMMANDS: Record<string, Listed> = {
  check: [EVERYDAY, 'find what is wrong on a node, and how to fix it', () => import('./commands/check.ts')],
  list: [EVERYDAY, 'show who holds which devices, CPUs, memory and claims', () => import('./commands/list.ts')],
  devices: [EVERYDAY, 'show every device, its state and who holds it', () => import('./commands/devices.ts')],
  get: [EVERYDAY, 'show one pod in full', () => import('./commands/get.ts')],
  snapshot: [OVER_TIME, 'save the state of a node for a later diff', () => import('./commands/snapshot.ts')],
  diff: [OVER_TIME, 'show what changed on a node, such as across a restart', () => import('./commands/diff.ts')],
  watch: [OVER_TIME, 'report changes and incidents as they happen', () => import('./commands/watch.ts')],
  wait: [OVER_TIME, 'wait for a number of pods or devices, in a test or a script', () => import('./commands/wait.ts')],
  demo: [OTHERS, 'take a short tour on a sample node; needs no cluster', () => import('./commands/demo.ts')],
  manifest: [OTHERS, 'print the DaemonSet that --node and --all-nodes need', () => import('./commands/manifest.ts')],
  completion: [OTHERS, 'print the completion script for bash, zsh or fish', () => import('./commands/completion.ts')],
  replay: [OTHERS, 'serve a saved node as a kubelet would', () => import('./commands/replay.ts')],
  agent: [OTHERS, null, () => import('./commands/agent.ts')],
};
