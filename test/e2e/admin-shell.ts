// A shell for the commands that podres prints. Its PATH has nothing but stubs, each of which reaches only the lab.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { scratch, shell } from '../support/podres.ts';
import type { Lab } from './lab/lab.ts';
import { commandLine } from './lab/shell.ts';

/** What could reach past the stubs: a redirection, a program by its path, or another PATH. */
const LEAVES_THE_STUBS = /[<>`]|\$\(|(^|[;&|(]|\bsudo)\s*[./]|PATH=/;

/** A quoted condition, and a file in the shell's own scratch directory. */
const HARMLESS = /'\w+>=\d+'| >> [\w-]+\.json$/g;

export function adminShell(lab: Lab) {
  const onNode = (program: string) => `PATH=$OUTER_PATH\n${lab.nodeCommand(program)}`;
  const stubs = {
    kubectl: `PATH=$OUTER_PATH\nexec ${commandLine([join(lab.kubectlDir, 'kubectl')])} "$@"`,
    podres: `PATH=$OUTER_PATH\nexec podres "$@" --host-root ${commandLine([lab.hostRoot])}`,
    sudo: 'exec "$@"',
    systemctl: onNode('systemctl'),
    crictl: onNode('crictl'),
    mv: onNode('mv'),
  };
  const bin = scratch();
  for (const [name, script] of Object.entries(stubs)) {
    writeFileSync(join(bin, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  }

  return (command: string) => {
    expect(command.replace(HARMLESS, '')).not.toMatch(LEAVES_THE_STUBS);
    const env = { PATH: `${lab.kubectlDir}:${process.env.PATH}`, PODRES_SOCKET: undefined };
    return shell(`export OUTER_PATH=$PATH PATH=${commandLine([bin])}\n${command}`, { cwd: bin, env });
  };
}
