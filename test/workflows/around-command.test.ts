// What `diff --run` does before it runs the command.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { eventsOf } from '../../src/workflows/diff/around-command.ts';
import { podList } from '../collect/bundle/support.ts';
import { fakeCluster } from '../support/kubectl.ts';
import { standIn } from '../support/kubelet.ts';
import { gpus, node, offering, pod } from '../support/nodes.ts';
import { podres, podresJson, scratch, shell } from '../support/podres.ts';
import { answersWith, CONTAINERD_SOCKET, inspected, standInRuntime } from '../support/runtime.ts';

const HEALTHY = node([pod('app', gpus('G0'))], offering('G0'));
const PODS = JSON.stringify(podList('n1', 'app'));

describe('the command is not run', () => {
  it('unless every chosen node was captured', async () => {
    const { options } = fakeCluster({ a: { socket: (await standIn(HEALTHY)).socket }, b: {} });
    const { status, stderr } = await podres(['diff', '--all-nodes', '--run', 'touch ran'], options);
    expect([status, stderr, readdirSync(options.cwd)]).toEqual([2, expect.stringMatching(/not run.*node b/), []]);
  });

  it.each([
    ['lacks a node', { 'a.json': HEALTHY }, /node b: BEFORE does not have/],
    ['has a node that failed', { 'a.json': HEALTHY, 'b.json': '' }, /node b: BEFORE: .*0 bytes/],
    ['has other nodes', { 'c.json': HEALTHY }, /no node in common/],
  ])('if the BEFORE that was given %s', async (_, files, cause) => {
    const { socket } = await standIn(HEALTHY);
    const { options } = fakeCluster({ a: { socket }, b: { socket } });
    const { status, stderr } = await podres(['diff', scratch(files), '--all-nodes', '--run', 'touch ran'], options);
    expect([status, stderr, existsSync(`${options.cwd}/ran`)]).toEqual([2, expect.stringMatching(cause), false]);
  });

  it.each([
    [['--require', 'runtime'], false],
    [['--require', 'pods', '--with', '-'], false],
    [['--require', 'complete'], false],
    [['--require', 'list'], true],
    [['--require', 'restart'], true],
    [['--require', 'pods', '--with', 'written-later'], true],
  ])('if a requirement is unmet already: %j', async (flags, runs) => {
    const cwd = scratch();
    const args = ['diff', '--run', 'touch ran', ...flags, ...(await standIn(HEALTHY)).flags];
    const { stderr } = await podres(args, { cwd, input: PODS });
    expect([existsSync(`${cwd}/ran`), /not run, because --require \w+ is not met/.test(stderr)]).toEqual([runs, !runs]);
  });

  it('if what was piped in cannot be read', async () => {
    const cwd = scratch();
    const args = ['diff', '--run', 'touch ran', '--with', '-', ...(await standIn(HEALTHY)).flags];
    expect([(await podres(args, { cwd })).status, readdirSync(cwd)]).toEqual([2, []]);
  });
});

it.each([
  ['nothing else', 'true', [], 0, false],
  ['a runtime that no longer answers', 'rm $RUNTIME', [], 2, true],
  ['a checkpoint that cannot be read', 'echo { > $ROOT/var/lib/kubelet/cpu_manager_state', [], 0, true],
  [
    'a requirement that is no longer met',
    'rm $ROOT/var/lib/kubelet/cpu_manager_state',
    ['--require', 'checkpoints'],
    2,
    true,
  ],
])('after a restart and %s, BEFORE is kept only if it may be needed', async (_, command, flags, status, isKept) => {
  const files = { 'var/lib/kubelet/cpu_manager_state': { policyName: 'none', defaultCpuSet: '', checksum: 1 } };
  const kubelet = await standIn(node([pod('app')]), { files });
  const runtime = await standInRuntime(kubelet.hostRoot, answersWith([inspected('app')]));
  const cwd = scratch();
  const args = [
    'diff',
    '--run',
    `touch -d '-5 minutes' ${kubelet.socket}; ${command}`,
    '--runtime-endpoint',
    CONTAINERD_SOCKET,
  ];
  const result = await podres([...args, ...flags, ...kubelet.flags], {
    cwd,
    env: { ROOT: kubelet.hostRoot, RUNTIME: runtime.socket },
  });
  expect([result.status, readdirSync(cwd).length > 0, result.stderr.includes('is kept in')]).toEqual([
    status,
    isKept,
    isKept,
  ]);
});

describe('a pod list', () => {
  it.each([
    ['on standard input', 'cat pods | podres diff --with -'],
    ["from the shell's <(...)", 'podres diff --with <(cat pods)'],
  ])('%s counts for BEFORE only, and the command cannot eat it', async (_, line) => {
    const cwd = scratch({ pods: PODS });
    const { hostRoot } = await standIn(HEALTHY);
    const script = `${line} --run 'cat > eaten' --socket ${hostRoot}/var/lib/kubelet/pod-resources/kubelet.sock -o json`;
    const { stdout, stderr } = await shell(script, { cwd });
    const { evidence, gaps } = JSON.parse(stdout);
    expect(evidence).not.toContain('pods');
    expect(gaps.find((gap) => gap.evidence === 'pods')).toMatchObject({
      message: expect.stringContaining('from before the command'),
      remedy: expect.stringMatching(/\| podres diff \S+podres-before-\S+ --socket \S+ \S+ json --with -$/),
    });
    const saved = JSON.parse(readFileSync(/kept in (\S+)/.exec(stderr)[1], 'utf8'));
    expect([saved.podList.length, readFileSync(`${cwd}/eaten`, 'utf8')]).toEqual([1, '']);
  });

  it('that the command writes counts for AFTER', async () => {
    const args = ['diff', '--run', 'cp pods later', '--with', 'later', ...(await standIn(HEALTHY)).flags];
    const { evidence, gaps } = await podresJson(args, { cwd: scratch({ pods: PODS }) });
    expect([evidence.includes('pods'), gaps.filter((gap) => gap.evidence === 'pods')]).toEqual([true, []]);
  });
});

describe('the risks', () => {
  it.each([
    ['come before a reboot', ['--run', 'echo reboot'], /^WARNING restart-risk .*ns\/app.*\nHint: .*\nRunning: /],
    ['are those of the event', ['--run', 'echo restart'], /^Running: /],
    ['can be ignored', ['--run', 'echo reboot', '--ignore', 'restart-risk'], /^Running: /],
  ])('%s, and do not set the status', async (_, flags, told) => {
    const args = ['diff', ...flags, '--with', '-', ...(await standIn(HEALTHY)).flags];
    const { status, stderr } = await podres(args, { cwd: scratch(), input: PODS });
    expect([status, stderr]).toEqual([0, expect.stringMatching(told)]);
  });

  it.each([
    ['sudo /sbin/reboot', 'reboot'],
    ["ssh gpu-7 'systemctl reboot'", 'reboot'],
    ['sync; shutdown -r now', 'reboot'],
    ['systemctl kexec', 'reboot'],
    ['systemctl restart kubelet', 'restart'],
    ['./no-reboot.sh --reboot=false', 'restart'],
    ['shutdown -c; rm -r cache', 'restart'],
    ['sudo systemctl daemon-reload', 'reload'],
    ['systemctl daemon-reload && systemctl restart kubelet', 'reload and restart'],
  ])('of %s are those of a %s', (command, event) => {
    expect(eventsOf(command).join(' and ')).toBe(event);
  });
});
