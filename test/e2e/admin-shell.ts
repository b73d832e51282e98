// A shell for the commands that podres prints. It runs inside the lab's sandbox, where paths are the node's own.
// Its PATH has the real kubectl, jq and coreutils, the podres under test, and stand-ins for the programs below.
import { cpSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/podres.ts';
import { forwardingCommand } from './lab/control.ts';
import type { Lab } from './lab/lab.ts';

const onNode = (program: string) => forwardingCommand('/lab/state/control.sock', 'runOnNode', program);

/** The sandbox's own /proc and cgroups are not a node's, so on the node podres gets the lab's host root. */
const podresScript = (program: string) => `case " $* " in
  *" --host-root"* | *" --node"* | *" --all-nodes"* | *" --no-agent"*) exec ${program} "$@" ;;
  *) exec ${program} "$@" --host-root /lab/state/host ;;
esac`;

/** Gives a function that runs one command line in `lab.shellDir`, and resolves with its status and output. */
export function adminShell(lab: Lab) {
  const bin = join(lab.codeDir, 'bin');
  if (existsSync(bin)) return lab.runShell;

  const executable = process.env.PODRES_EXECUTABLE;
  const copy = join(lab.codeDir, 'podres');
  if (executable) cpSync(executable, copy);
  else for (const dir of ['bin', 'dist']) cpSync(join(ROOT, dir), join(copy, dir), { recursive: true });

  const scripts = {
    podres: podresScript(executable ? '/lab/src/podres' : 'node /lab/src/podres/bin/podres.cjs'),
    sudo: 'exec "$@"',
    systemctl: onNode('systemctl'),
    reboot: onNode('reboot'),
    crictl: onNode('crictl'),
  };
  mkdirSync(bin);
  for (const [name, script] of Object.entries(scripts)) {
    writeFileSync(join(bin, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  }
  return lab.runShell;
}
