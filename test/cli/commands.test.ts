// What the commands print and save.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { drawTable } from '../../src/render/table.ts';
import { colours } from '../../src/render/terminal.ts';
import { SAMPLE_NODE } from '../../src/replay/sample-node.ts';
import { standIn } from '../support/kubelet.ts';
import { claim, GPU, gpus, node, offering, pod } from '../support/nodes.ts';
import { brief, FIXTURES, jsonLines, podres, podresJson, scratch, shell, startPodres } from '../support/podres.ts';
import { lacks } from '../support/tools.ts';

const many = (count: number) => Array.from({ length: count }, (_, index) => `G${index}`);

function withSample(files = {}) {
  const cwd = scratch({ 'before.json': SAMPLE_NODE.healthy, 'after.json': SAMPLE_NODE.restarted, ...files });
  return {
    cwd,
    run: (command: string, input?: string) => podres(command.split(' '), { cwd, input }),
    json: (command: string) => podresJson(command.split(' '), { cwd }),
  };
}

describe('list', () => {
  it('draws complete rows, with pods that hold nothing', async () => {
    const { stdout } = await withSample().run('list before -n kube-system');
    expect(stdout).toBe(
      'NAMESPACE     POD                CONTAINER   RESOURCE   HOLDS\nkube-system   gpu-plugin-x7k2p   plugin      <none>     -\n',
    );
  });

  it.each([
    ['--holding', 'ml/serve-0 ml/train-0 telco/upf-0'],
    ['--pod *-0 -n ml', 'ml/serve-0 ml/train-0'],
    ['--container dpdk', 'telco/upf-0'],
    ['--resource cpu', 'ml/train-0 telco/upf-0'],
    ['--pod none', ''],
  ])('selects with %s', async (filter, names) => {
    const { status, stdout } = await withSample().run(`list before -o name ${filter}`);
    expect([status, stdout.trim().replaceAll('\n', ' ')]).toEqual([0, names]);
  });

  it('shortens long lists of IDs unless the output is wide', async () => {
    const { run } = withSample({ big: node([pod('a', gpus(...many(9)))]) });
    expect((await run('list big --no-headers')).stdout).toMatch(/^ns .* G0,G1,G2,G3,G4,G5,G6,G7 \+1 more\n$/);
    expect((await run('list big -o wide')).stdout).toContain(many(9).join());
  });

  it('prints one assignment a line', async () => {
    const memory = [{ type: 'memory', bytes: 8, numaNodes: [1] }];
    const { run } = withSample({
      small: node([pod('a', { ...gpus('G0'), cpuIds: [2], memory, claims: [claim('c', 'd')] }), pod('b')]),
    });
    expect(
      jsonLines((await run('list small -o jsonl')).stdout).map(({ pod, resource, id, bytes }) => [
        pod,
        resource,
        id,
        bytes,
      ]),
    ).toEqual([
      ['a', GPU, 'G0', null],
      ['a', 'cpu', '2', null],
      ['a', 'memory', null, 8],
      ['a', 'dra.example.com', 'pool/d', null],
      ['b', null, null, null],
    ]);
  });

  it('prints YAML that equals its JSON and reads back', async () => {
    const { run } = withSample();
    const { stdout } = await run('list before -o yaml');
    expect(parse(stdout, { version: '1.1' })).toEqual(JSON.parse((await run('list before -o json')).stdout));
    expect(await run('diff before -', stdout)).toMatchObject({ status: 0 });
  });

  it("prints the reply as grpcurl does, in the kubelet's order", async () => {
    const reply = readFileSync(`${FIXTURES}/cases/pod-level-cpus-raw-frame/list.grpc`).subarray(5);
    const kubelet = await standIn(() => reply);
    const { stdout } = await podres(['list', '-o', 'raw', ...kubelet.flags]);
    expect(stdout.trim()).toBe(
      readFileSync(`${FIXTURES}/cases/pod-level-cpus-raw-frame/same-as-grpcurl.json`, 'utf8').trim(),
    );
  });
});

describe('get', () => {
  it('finds a bare name in any namespace, and asks Get for it', async () => {
    const kubelet = await standIn(SAMPLE_NODE.healthy);
    expect((await podres(['get', 'upf-0', ...kubelet.flags])).stdout).toMatch(
      /Pod: +telco\/upf-0[\s\S]*0000:af:02.1 {2}\(NUMA 1\)/,
    );
    expect(kubelet.calls).toContain('/v1.PodResourcesLister/Get');
  });

  it('gives status 1 and near names for a missing pod', async () => {
    const { run } = withSample();
    for (const name of ['trian-0', 'default/train-0', 'train']) {
      expect(await run(`get ${name} before`)).toEqual({
        status: 1,
        stdout: '',
        stderr: expect.stringContaining('Did you mean ml/train-0?'),
      });
    }
  });
});

describe('devices', () => {
  it('tells held, free and unavailable, with totals', async () => {
    const { json } = withSample({
      small: node([pod('a', { ...gpus('G0', 'G9'), claims: [claim('c', 'd')] })], offering('G0', 'G1')),
    });
    const { devices, totals } = await json('devices --from small');
    expect(devices.map(({ id, state }) => `${id} ${state}`)).toEqual([
      'pool/d held',
      'G0 held',
      'G1 free',
      'G9 unavailable',
    ]);
    expect(totals[0]).toMatchObject({ resource: GPU, allocatable: 2, held: 1, free: 1, unavailable: 1 });
    expect((await json('devices d --from small')).devices).toMatchObject([{ id: 'pool/d' }]);
    expect(await json('devices G7 --from small')).toMatchObject({ status: 1, devices: [] });
  });

  it('calls nothing free in a filtered snapshot', async () => {
    const { run } = withSample();
    const { stdout } = await run('devices --from - -o json', (await run('list before -n telco -o json')).stdout);
    expect(JSON.parse(stdout).devices.map(({ state }) => state)).toEqual(['held']);
  });

  it('collapses thousands of tokens unless the output is wide', async () => {
    const { run } = withSample({ tokens: node([pod('a', gpus('G7'))], offering(...many(3000))) });
    expect((await run('devices --from tokens --no-headers')).stdout).toMatch(
      /^\S+ +<2999 devices> .*free.*\n\S+ +G7 .*ns\/a\/main\n$/,
    );
    expect((await run('devices --from tokens --no-headers -o wide')).stdout.split('\n')).toHaveLength(3001);
  });

  it('draws each NUMA node without needing colour', async () => {
    const files = {
      'sys/devices/system/node/node0/cpulist': '0-15\n',
      'sys/devices/system/node/node1/cpulist': '16-31\n',
    };
    const kubelet = await standIn(SAMPLE_NODE.healthy, { files });
    const { stdout } = await podres(['devices', '--map', ...kubelet.flags]);
    expect(stdout).toMatch(
      /NUMA 0\n +cpu +########\.{6} +8 \(2-9\) held, 6 free\n[\s\S]*NUMA 1\n[\s\S]*intel.com\/sriov +\.#\.\. +1 held, 3 free/,
    );
  });
});

describe('snapshot', () => {
  it('never replaces a file without --force, and leaves no draft', async () => {
    const { run, cwd } = withSample();
    const content = () => readFileSync(`${cwd}/before.json`, 'utf8');
    const original = content();
    expect(await run('snapshot before --from after')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('--force'),
    });
    expect(content()).toBe(original);
    expect(await run('snapshot before --from after --force')).toEqual({
      status: 0,
      stdout: '',
      stderr: 'Saved 5 pods in before.json\n',
    });
    expect(await run('snapshot nowhere/x --from after')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('cannot write'),
    });
    expect(readdirSync(cwd)).toEqual(['after.json', 'before.json']);
  });

  it("makes a harmless name from the node's and the time", async () => {
    const cwd = scratch();
    await podres(['snapshot', '--from', '-'], { cwd, input: JSON.stringify(node([], { node: '../gpu-7' })) });
    expect(readdirSync(cwd)).toEqual([expect.stringMatching(/^_\._gpu-7-\d{8}T\d{6}Z\.json$/)]);
  });
});

describe('diff', () => {
  it('begins with the verdict, and tells the incident before the other changes', async () => {
    const { status, stdout } = await withSample().run('diff before after');
    expect(status).toBe(1);
    expect(stdout).toMatch(/^FAULT.*: 2 pods .*share a GPU[\s\S]*What to do[\s\S]*\n\+ +ml\/notebook .* SHARED\n/);
    expect(stdout).toMatch(/\nWhether the kubelet restarted is unknown.\nNot checked: .*\n$/);
  });

  it('analyses the whole node under a filter, and shows a conflict for either holder', async () => {
    const { json } = withSample();
    expect(brief((await json('diff before after --pod train-0')).findings)).toEqual([
      'fault double-allocation notebook nvidia1',
      'fault allocation-lost train-0 nvidia0,nvidia1',
    ]);
    expect(await json('diff before after -n telco')).toMatchObject({
      status: 0,
      caveats: expect.arrayContaining(['The filters hide 2 faults, 2 notes.']),
    });
  });

  it('gives no all-clear when the filters hide the findings', async () => {
    expect((await withSample().run('diff before after --resource gpu')).stdout).toMatch(
      /^PARTIAL.*: no changes in what is shown\n/,
    );
  });

  it('gives status 1 from the severity of --fail-on', async () => {
    const { run } = withSample({ more: node([...SAMPLE_NODE.healthy.pods, pod('extra')]) });
    const statuses = ['more', 'more --fail-on warning', 'after --fail-on fault', 'after --fail-on never'].map((rest) =>
      run(`diff before ${rest}`),
    );
    expect((await Promise.all(statuses)).map(({ status }) => status)).toEqual([1, 0, 1, 0]);
  });
});

describe('output', () => {
  const BIG = node(Array.from({ length: 5000 }, (_, index) => pod(`p${index}`, gpus(`G${index}`))));

  it('ends quietly in a closed pipe, arrives whole through a slow one, and fails on a full disk', async () => {
    const { cwd } = withSample({ big: BIG });
    expect(await shell('set -o pipefail; podres list big -o json | head -1', { cwd })).toEqual({
      status: 0,
      stdout: '{\n',
      stderr: '',
    });
    expect(JSON.parse((await shell('podres list big -o json | (sleep 1; cat)', { cwd })).stdout).pods).toHaveLength(
      5000,
    );
    expect(await shell('podres list big > /dev/full', { cwd })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('no space left'),
    });
  });

  it('has colour in a pipe only when asked', async () => {
    const { cwd } = withSample();
    const env = { TERM: 'xterm', FORCE_COLOR: '1' };
    for (const command of ['list before', 'diff before after', 'devices --from before']) {
      expect((await podres(command.split(' '), { cwd, env })).stdout).not.toContain('\x1b');
      expect((await podres([...command.split(' '), '--color', 'always'], { cwd })).stdout).toContain('\x1b[');
    }
  });

  it.skipIf(lacks('script'))('has colour and wraps on a terminal, unless NO_COLOR is set', async () => {
    const { cwd } = withSample();
    const onTerminal = async (env: object) =>
      (
        await shell(`script -qc 'stty cols 80; podres diff before after' /dev/null`, {
          cwd,
          env: { TERM: 'xterm', ...env },
        })
      ).stdout;
    expect(await onTerminal({})).toContain('\x1b[');
    const plain = await onTerminal({ NO_COLOR: '1' });
    expect(plain).toMatch(/^(?:[ -~]{0,80}\r\n)+$/);
  });

  it('lets no control character in a name reach the terminal', async () => {
    const evil = 'x\x1b[2J\x9b\u202e\nFAULT';
    const { run } = withSample({ evil: node([pod(evil, gpus(evil))], { node: evil, caveats: [evil] }) });
    const formats = ['table', 'json', 'jsonl', 'yaml', 'name'].map((format) => `list evil -o ${format}`);
    for (const command of [
      ...formats,
      'devices --from evil',
      'devices --map --from evil',
      'diff before evil',
      'get x evil',
    ]) {
      const { stdout, stderr } = await run(command);
      expect(stdout + stderr, command).toMatch(/\\u001b|\\e/);
      expect(stdout + stderr, command).not.toMatch(/[^\n -~]|^FAULT/m);
    }
  });

  it('draws a long table as cli-table3 draws a short one', async () => {
    const style = { paint: colours(), width: null, wide: false, headers: true };
    const columns = ['A', 'LONGER', 'C'].map((header) => ({
      header,
      cell: (row: string) => row,
      paint: () => style.paint.good,
    }));
    const [short, long] = [1, 200].map((count) => drawTable(columns, Array(count).fill(['x', 'wide']).flat(), style));
    expect(long.startsWith(short)).toBe(true);
  });
});

describe('usage', () => {
  it.each([
    ['lsit', 'Did you mean list?'],
    ['list --sockt x', 'Did you mean --socket?'],
    ['list -o jsno', 'Did you mean json?'],
    ['completion bsah', 'Did you mean bash?'],
    ['list --timeout soon', 'A duration looks like'],
    ['list --node a --socket b', 'cannot be used with'],
    ['list nothing', 'no file nothing, and no nothing.json'],
    ['list before -o raw', '-o raw prints only the unchanged reply'],
    ['list pods', 'leave out "pods"'],
    ['get pod train-0', 'leave out "pod"'],
    ['check before --with nothing', 'no nothing.json\n  Check the name and the directory.\n'],
    ['diff', 'needs a BEFORE'],
    ['list --from before', 'Usage: podres list [options] [source]'],
    ['demo --node a', 'demo does not take --node'],
    ['snapshot . --from before', 'is a directory'],
    ['replay before --socket nowhere/k.sock', 'no such file or directory'],
    ['diff - -', 'only once'],
  ])('podres %s says: %s', async (command, message) => {
    expect(await withSample().run(command, '{}')).toEqual({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining(message),
    });
  });

  it.each([
    [['diff', 'before', 'after', '--pod', ''], 'the value after --pod is empty'],
    [['check', 'after', '-n', ''], 'the value after -n is empty'],
    [['check', 'after', '--expect='], 'the value after --expect is empty'],
    [['diff', 'before', '--run', ''], 'the value after --run is empty'],
    [['snapshot', '', '--from', 'before'], 'an argument is empty'],
  ])('refuses what an unset shell variable leaves: %j', async (args, message) => {
    expect(await podres(args, { cwd: withSample().cwd })).toEqual({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining(message),
    });
  });

  it.each([
    ['list before --resource gpu', '--resource gpu. Did you mean nvidia.com/gpu or cpu?'],
    ['devices --from before --resource gpu', '--resource gpu. Did you mean nvidia.com/gpu or cpu?'],
    ['get train-0 before --container trianer', '--container trianer. Did you mean trainer?'],
    ['check before -n telko', '--namespace telko. Did you mean telco?'],
    ['diff before after --pod ml/trian-0', '--pod ml/trian-0. Did you mean ml/train-0?'],
  ])('podres %s points out the filter that matches nothing', async (command, message) => {
    expect((await withSample().run(command)).stderr).toContain(`Nothing here matches ${message}\n`);
  });

  it.each(['diff after before --pod notebook', 'check before -n ml --resource *gpu --container trainer --pod ml/*'])(
    'podres %s has no such note',
    async (command) => expect((await withSample().run(command)).stderr).toBe(''),
  );

  it('has examples in the help of every command, within 80 columns', async () => {
    const commands = [...(await podres(['--help'])).stdout.matchAll(/^ {2}(?!podres|help)([a-z]+) {2}/gm)].map(
      ([, name]) => name,
    );
    expect(commands).toHaveLength(12);
    for (const command of commands) {
      const { status, stdout } = await podres([command, '--help']);
      expect([status, stdout]).toEqual([0, expect.stringMatching(new RegExp(`Examples:\\n.*podres ${command}`))]);
      expect(stdout).not.toMatch(/^.{81}/m);
    }
  });
});

describe('replay', () => {
  it.each(['SIGINT', 'SIGHUP'] as const)('serves a saved node until %s, and removes its socket', async (signal) => {
    const { cwd, json } = withSample();
    const replay = startPodres(['replay', 'before', '--socket', 'k.sock'], { cwd });
    await replay.saw('Serving 4 pods');
    expect(await json('diff before --socket k.sock')).toMatchObject({ status: 0, findings: [] });
    replay.child.kill(signal);
    expect([(await replay.done).status, existsSync(`${cwd}/k.sock`)]).toEqual([0, false]);
  });

  it('refuses a path that exists', async () => {
    expect(await withSample().run('replay before --socket after.json')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('already exists'),
    });
  });
});
