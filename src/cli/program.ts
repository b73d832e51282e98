import { Command } from 'commander';
import { description, version } from '../../package.json';
import type { CommandSpec } from './command.ts';
import { agentCommand } from './commands/agent.ts';
import { checkCommand } from './commands/check.ts';
import { completionCommand } from './commands/completion.ts';
import { demoCommand } from './commands/demo.ts';
import { devicesCommand } from './commands/devices.ts';
import { diffCommand } from './commands/diff.ts';
import { getCommand } from './commands/get.ts';
import { listCommand } from './commands/list.ts';
import { manifestCommand } from './commands/manifest.ts';
import { replayCommand } from './commands/replay.ts';
import { snapshotCommand } from './commands/snapshot.ts';
import { watchCommand } from './commands/watch.ts';
import type { Context, Status } from './context.ts';

const COMMANDS: CommandSpec[] = [
  listCommand,
  getCommand,
  devicesCommand,
  snapshotCommand,
  diffCommand,
  checkCommand,
  watchCommand,
  demoCommand,
  replayCommand,
  manifestCommand,
  completionCommand,
  agentCommand,
];

const EXAMPLES = [
  'podres list',
  'podres snapshot before && systemctl restart kubelet && podres diff before',
  "podres list -o json | jq -r '.pods[].name'",
];

function examplesText(examples: string[]): string {
  return `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`;
}

/** Defining every command's flags would take a twentieth of a short run, so `argv` limits that to those it names. */
export function buildProgram(argv: string[] | null, context: Context, finish: (status: Status) => void): Command {
  const { stdout, stderr } = context;
  const program = new Command('podres')
    .description(`${description}.`)
    .version(version, '-V, --version', 'print the version')
    .helpOption('-h, --help', 'print this help')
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
    .configureHelp({ subcommandTerm: (command: Command) => command.name() });

  for (const spec of COMMANDS) {
    const command = program.command(spec.name, { hidden: spec.summary === null });
    command.summary(spec.summary ?? '').description(spec.description);
    if (argv && !argv.includes(spec.name) && !argv.includes(completionCommand.name)) continue;
    command.addHelpText('after', examplesText(spec.examples));
    for (const argument of spec.arguments()) command.addArgument(argument);
    for (const option of spec.options()) command.addOption(option);
    command.action(async () => {
      finish(await spec.run({ args: command.processedArgs, flags: command.opts() as never, context, program }));
    });
  }
  return program;
}
