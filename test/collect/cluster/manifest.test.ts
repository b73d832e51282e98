import * as v from 'valibot';
import { describe, expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { agentAmong, agentPod } from '../../../src/collect/cluster/agent-pods.ts';
import { manifestOf } from '../../../src/collect/cluster/manifest.ts';
import { runIn } from '../../support/in-process.ts';
import { podres, scratch } from '../../support/podres.ts';

const DEFAULTS = { namespace: 'podres', image: 'n', rootDir: '/var/lib/kubelet', nodeSelector: null, nodes: [] };
const templateOf = (options = {}) =>
  manifestOf({ ...DEFAULTS, access: 'minimal', runtimeEndpoint: null, ...options }).at(-1).spec.template;
const hostPaths = (options) => templateOf(options).spec.volumes.map(({ hostPath }) => hostPath.path);

async function printed(...flags: string[]) {
  const { stdout, stderr } = await podres(['manifest', ...flags]);
  return { stdout, stderr, objects: parseAllDocuments(stdout).map((each) => each.toJS()) };
}

it('asks for the least privilege', async () => {
  const [namespace, daemonSet] = (await printed()).objects;
  const path = '/var/lib/kubelet/pod-resources';
  expect(namespace.metadata).toEqual({
    name: 'podres',
    labels: { 'pod-security.kubernetes.io/enforce': 'privileged' },
  });
  expect(daemonSet.spec.template.spec).toMatchObject({
    automountServiceAccountToken: false,
    tolerations: [{ operator: 'Exists' }],
    volumes: [{ hostPath: { path, type: 'Directory' } }],
    containers: [
      {
        securityContext: {
          allowPrivilegeEscalation: false,
          readOnlyRootFilesystem: true,
          capabilities: { drop: ['ALL'] },
        },
        volumeMounts: [{ mountPath: path, readOnly: true }],
        resources: { limits: { memory: expect.any(String) } },
      },
    ],
  });
});

it('adapts to its flags, warns of full access, and never defines a built-in namespace', async () => {
  const { stdout, stderr, objects } = await printed(
    ...['--image', 'n:1', '--agent-namespace', 'kube-system', '--root-dir', '/k/', '--node-selector', 'v=0X1F'],
    ...['--access', 'full', '--runtime-endpoint', 'unix:///run/crio/crio.sock'],
  );
  for (const text of [stdout, stderr]) expect(text).toMatch(/^(#|Warning:) .*kube-system .*root on every node with v=/);
  // Go would read it as a number.
  expect(stdout).toContain('"0X1F"');
  expect(objects).toMatchObject([{ kind: 'DaemonSet', metadata: { namespace: 'kube-system' } }]);
  const { metadata, spec } = objects[0].spec.template;
  expect(spec.containers).toMatchObject([{ image: 'n:1', securityContext: { capabilities: { drop: ['ALL'] } } }]);
  expect(spec.containers[0].volumeMounts.filter(({ readOnly }) => !readOnly)).toEqual([]);
  expect(agentAmong([{ metadata, spec, status: { phase: 'Running' } }], 'a', 'ns')).toMatchObject({
    access: 'full',
    target: { hostRoot: '/host', rootDir: '/k', runtimeEndpoint: '/run/crio/crio.sock' },
  });
});

describe('full access', () => {
  const always = ['/var/log/pods', '/proc', '/sys'];
  it.each([
    [{}, ['/var/lib/kubelet/pod-resources', '/var/lib/kubelet', '/run/containerd']],
    [
      { runtimeEndpoint: '/var/run/cri-dockerd.sock' },
      ['/var/lib/kubelet/pod-resources', '/var/lib/kubelet', '/var/run/cri-dockerd.sock'],
    ],
    [{ rootDir: '/k', runtimeEndpoint: 'none' }, ['/k/pod-resources', '/k', '/var/lib/kubelet/device-plugins']],
  ])('with %j mounts %j', (options, paths) => {
    expect(hostPaths({ access: 'full', ...options })).toEqual([...paths, ...always]);
  });

  it.each([
    [{ runtimeEndpoint: '/run/crio/crio.sock' }, 'needs --access full'],
    [{ access: 'full', runtimeEndpoint: 'crio.sock' }, 'not absolute'],
    [{ rootDir: 'kubelet' }, 'not absolute'],
    [{ nodes: ['a\nb'] }, 'not the name of a node'],
  ])('refuses %j', (options, cause) => expect(() => templateOf(options)).toThrow(cause));
});

it('names the control plane where full access takes it in, and warns of nothing else', async () => {
  expect((await runIn(scratch(), 'manifest --access full')).stderr).toContain('the control plane included');
  expect((await runIn(scratch(), 'manifest')).stderr).toBe('');
});

it('adds agents on named nodes beside the others, and the one with full access is used', () => {
  const daemonSetOf = (options) =>
    manifestOf({ ...DEFAULTS, access: 'minimal', runtimeEndpoint: null, ...options }).at(-1);
  const [everywhere, named] = [{}, { access: 'full', nodes: ['a', 'b'] }].map(daemonSetOf);
  expect([everywhere.metadata.name, named.metadata.name]).toEqual(['podres-agent', 'podres-agent-full']);
  const { nodeAffinity } = named.spec.template.spec.affinity;
  expect(nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms).toEqual(
    ['a', 'b'].map((name) => ({ matchFields: [{ key: 'metadata.name', operator: 'In', values: [name] }] })),
  );
  const pods = [everywhere, named].map(({ metadata: { name }, spec: { template } }) =>
    v.parse(agentPod, { ...template, metadata: { ...template.metadata, name }, status: { phase: 'Running' } }),
  );
  expect(agentAmong(pods, 'a', 'ns')).toMatchObject({ pod: 'podres-agent-full', access: 'full' });
});

describe('a node selector', () => {
  it.each([
    ['gpu=true, zone == a', { gpu: 'true', zone: 'a' }, []],
    ['a=', { a: '' }, []],
    ['a!=1,pool in (a, b),c notin(d)', {}, ['a NotIn 1', 'pool In a,b', 'c NotIn d']],
    ['gpu,!spot,! old', {}, ['gpu Exists undefined', 'spot DoesNotExist undefined', 'old DoesNotExist undefined']],
    ['nvidia.com/gpu.count>1,n < 9', {}, ['nvidia.com/gpu.count Gt 1', 'n Lt 9']],
    ['a in ()', {}, ['a In ']],
    ['a=1,a=2', { a: '1' }, ['a In 2']],
    ['kubernetes.io/os=windows', {}, ['kubernetes.io/os In windows']],
  ])('%s', (nodeSelector, labels, expressions) => {
    const { spec } = templateOf({ nodeSelector });
    const [term] = spec.affinity?.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms ?? [];
    expect(spec.nodeSelector).toEqual({ 'kubernetes.io/os': 'linux', ...labels });
    expect(term?.matchExpressions.map(({ key, operator, values }) => `${key} ${operator} ${values}`) ?? []).toEqual(
      expressions,
    );
  });

  it.each(['a=1,', '!a=1', 'a>x', 'a>', 'a=-b', 'a/b/c', 'a in (b c)', 'a in b', `a=${'b'.repeat(64)}`])(
    'is refused as kubectl refuses it: %s',
    (nodeSelector) => expect(() => templateOf({ nodeSelector })).toThrow('is not a label selector'),
  );
});
