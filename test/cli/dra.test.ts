// Answers of a real kubelet 1.34.3, but for `extended-*` and `no-devices`, which follow the API's description.
import { expect, it } from 'vitest';
import { sliceObject } from '../support/dra.ts';
import { jsonIn, runIn } from '../support/in-process.ts';
import { alarms, jsonLines } from '../support/podres.ts';

const RECORDED = '../recordings/1.34.3/dra/before';
const run = (command: string, input?: string) => runIn('dra', command, input);
const json = (command: string, input?: string) => jsonIn('dra', command, input);

it.each([
  ['check two-requests.json', []],
  ['check after-reboot.json', []],
  ['diff before-reboot.json after-reboot.json', []],
  ['check lost-beside-listed.json --with lost-beside-listed-pods.json', ['fault request-unmet app']],
])('%s', async (command, expected) => {
  expect(alarms((await json(command)).findings)).toEqual(expected);
});

it('says that a whole claim is shown', async () => {
  const { stderr } = await run('devices accel-2 --from split-list.json --with split-pods.json');
  expect(stderr).toContain('shown with the whole claim (default/split)');
});

it('doubts an extended resource that DRA provides and List lacks', async () => {
  const { caveats } = await json('check extended-list.json --with extended-pods.json');
  expect(caveats.join()).toContain('the kubelet lists none for them: t/p.');
});

it('names a claim without devices', async () => {
  expect((await run('list no-devices.json')).stdout).toContain('t/fabric');
  expect((await run('get p no-devices.json')).stdout).toContain('t/fabric');
});

const SOURCE = `${RECORDED}/v1-list.bin --with ${RECORDED}/pods.json`;

it.each(['resourceclaims.json', `${RECORDED}/dra_manager_state`])(
  'shows what the runtime gave each container, by %s',
  async (file) => {
    const { stdout, stderr } = await run(`list ${SOURCE} --with ${file} --pod one --resource dra.* -o jsonl`);
    const shown = jsonLines(stdout).map(({ container, id }) => `${container} ${id}`);
    expect([shown, stderr]).toEqual([['main lab-node/accel-0', 'main lab-node/accel-2', 'null lab-node/accel-1'], '']);
  },
);

it('does so in get', async () => {
  const { stdout } = await run(`get one ${SOURCE} --with resourceclaims.json --container main`);
  expect(stdout.match(/accel-\d/g)).toEqual(['accel-0', 'accel-2']);
});

it('keeps whole claims in a snapshot, so that a diff sees no loss', async () => {
  const { stdout } = await run(`list ${SOURCE} --with resourceclaims.json -o json`);
  expect(await json(`diff ${RECORDED}/v1-list.bin -`, stdout)).toMatchObject({ status: 0, findings: [] });
});

it('counts free devices, and finds one by its UUID or PCI address', async () => {
  const attributes = {
    uuid: { string: 'GPU-56539fa6-a4ca-44eb-bd5d-fbb8278ed996' },
    pciBusID: { string: '0000:3b:00.0' },
  };
  const devices = ['accel-0', 'accel-1', 'accel-2', { name: 'accel-3', attributes }];
  const slice = JSON.stringify(sliceObject(devices, { nodeName: 'lab-node', pool: { name: 'lab-node' } }));
  const ask = (words: string) => json(`devices ${words} ${SOURCE} --with -`, slice);
  expect((await ask('--from')).totals).toMatchObject([{ kind: 'claims', allocatable: 4, held: 3, free: 1 }]);
  for (const name of ['GPU-56539fa6', '3b:00.0']) {
    expect((await ask(`${name} --from`)).devices).toMatchObject([{ id: 'lab-node/accel-3', state: 'free' }]);
  }
});
