// The node has fewer devices to give than it should: a plugin or driver is away, or a device is unwell.

import { isPinned, resourcesIn } from '../../../model/allocation.ts';
import { asSentence, someOf } from '../../../model/phrases.ts';
import { podLabel } from '../../../model/pod.ts';
import { podres, podsOfNode, readsKubelet, step, type Target, wherePodresRuns } from '../commands.ts';
import { hintsOf, isSure, type Part, type Problem, type Repair } from './problem.ts';

/** A DRA driver's name has no slash, and a plugin's resource has one. */
function providerOf({ findings }: Part): string {
  const resources = resourcesIn(findings);
  const [only = ''] = resources;
  if (resources.length > 1) return `each plugin or driver of ${someOf(resources, 2)}`;
  return only.includes('/') ? `the plugin of ${only}` : `the DRA driver ${only}`.trimEnd();
}

/** Those that pods depend on, or else one to go by. */
function awaited({ findings }: Part): string[] {
  const ofPlugins = findings.filter(({ resource }) => resource?.includes('/'));
  const ofPods = resourcesIn(ofPlugins.filter(({ pod }) => pod !== null));
  return ofPods.length > 0 ? ofPods : resourcesIn(ofPlugins).slice(0, 1);
}

function hasNoCause({ findings }: Part): boolean {
  return findings.every(({ cause }) => cause === null);
}

export const pluginDown: Problem = {
  clauses(part: Part): [string] {
    const count = resourcesIn(part.findings).length;
    if (hasNoCause(part))
      return [count > 1 ? `${count} plugins offer no device` : `${providerOf(part)} offers no device`];
    const doubt = part.findings.some((each) => each.cause !== null && isSure(each)) ? '' : 'probably ';
    return [count > 1 ? `${count} plugins or drivers are ${doubt}down` : `${providerOf(part)} is ${doubt}down`];
  },
  repair(part: Part, target: Target): Repair {
    const plugins = readsKubelet(target) ? awaited(part) : [];
    const wait = asSentence(`${wherePodresRuns(target)}wait until its devices are back`);
    return {
      first: [
        step(`Find the pod that runs ${providerOf(part)}.`, podsOfNode(target, 'wide')),
        step('Bring it back: restart that pod, or mend what its log says. Leave the other pods alone.'),
        ...(hasNoCause(part)
          ? [step("If it runs and calls its devices unhealthy, the node's dmesg may say why.")]
          : []),
        ...(readsKubelet(target) ? [] : [step('Wait until `kubectl describe node` has its devices as allocatable.')]),
        ...plugins.map((resource) =>
          step(wait, podres(target, 'wait', 'allocatable>=1', '--resource', resource, '--wait', '5m')),
        ),
      ],
    };
  },
};

export const deviceUnavailable: Problem = {
  clauses({ findings }: Part): [string] {
    const resources = resourcesIn(findings);
    const what = resources.length === 1 ? resources.join() : 'its devices';
    if (findings.some(({ code }) => code === 'device-gone')) return [`the machine has lost some of ${what}`];
    if (findings.some(({ code }) => code === 'fewer-than-peers'))
      return [`the node has fewer ${resources.length === 1 ? what : 'devices'} than its peers`];
    const isUnhealthy = findings.some(({ cause }) => cause === 'device-unhealthy');
    return [
      isUnhealthy
        ? `the node has unhealthy ${resources.length === 1 ? what : 'devices'}`
        : `the node does not offer all of ${what}`,
    ];
  },
  repair({ findings, pods }: Part, target: Target): Repair {
    const isInvalidPool = findings.every(
      ({ code, cause, witnesses }) => code === 'unhealthy-devices' && !cause && witnesses.includes('slices'),
    );
    if (isInvalidPool || resourcesIn(findings).every(isPinned))
      return { first: hintsOf(findings).map((hint) => step(hint)) };
    const holders = someOf(pods.map(podLabel), 3);
    return {
      first: [
        step(
          "On the node, look for the device's errors in the kernel's log.",
          'dmesg -T --level=err,warn | tail -n 50',
        ),
        step('Find the pod of its plugin or DRA driver, and read its log.', podsOfNode(target, 'wide')),
        ...(pods.length > 0 ? [step(`The device is held by ${holders}. A reset or a reboot ends that work.`)] : []),
        step('Reset or replace the device if it is broken. Then restart the plugin or driver.'),
      ],
    };
  },
};
