// The kubelet's and the runtimes' errors about devices and claims. Only names are taken from them.
import { sortedText } from '../model/collections.ts';
import type { DeviceProblem } from '../model/schema/events.ts';

/** The names that matter come early, and a driver's error can be of any length. */
const LONGEST_MESSAGE = 4096;

const NAME = '[a-zA-Z0-9](?:[\\w.-]{0,251}[a-zA-Z0-9])?';
const UID = '[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}';

const UNPREPARE = /NodeUnprepareResources?\b|unprepare dynamic resources/i;
const PREPARE = /NodePrepareResources?\b|\bprepare dynamic resources/i;
/** From 1.34, and before. */
const UNREGISTERED = new RegExp(
  `DRA driver (${NAME}) is not registered|plugin name (${NAME}) not found in the list of registered DRA plugins`,
);
/** The kubelet keeps a driver that has gone for 30 seconds more. */
const UNREACHABLE = /Error while dialing:? dial unix/;
const DRIVER = new RegExp(`(?:DRA driver|client for (?:driver|plugin name)) (${NAME})`);
const CLAIM = new RegExp(
  `(?:failed for (?:ResourceClaim|claim)|(?:fetch|use) ResourceClaim|ResourceClaim with same name) (?:${NAME}/)?(${NAME})`,
);
const OTHER_CLAIM = new RegExp(`(?:(?:different|another|other) claim|different UID):? "?(?:${NAME}/${NAME}:)?(${UID})`);
/** A device's name has a digit, which the words of a sentence lack. */
const DEVICE_NAME = /\bdevice:? "?([a-z][a-z-]{0,40}\d(?:[a-z0-9-]{0,60}[a-z0-9])?)\b/g;

/** containerd, CRI-O and NVIDIA's runtime all pass on these words of the CDI library. */
const UNRESOLVABLE = /unresolvable CDI devices(.*)/;
const CDI_NAME = /(?<![\w./-])[\w.-]+\/[\w.-]+=[\w.:-]*\w/g;

/** NVIDIA's driver container has a /dev of its own. */
const DEVICE_PATH = '(?<![\\w./-])((?:/run/nvidia/driver)?/dev/[\\w./:+-]*\\w)';
const MISSING_NODE = new RegExp(
  `${DEVICE_PATH}[\\\\"'\`]*(?:: no such (?:file|device)|: not a device node| is not a valid device)`,
  'gi',
);
/** Volumes, and what every container has. */
const NO_DEVICE =
  /^\/dev\/(termination-log|shm|null|pts|console|std|fd\/|disk\/|mapper\/|longhorn\/|(sd|vd|xvd)[a-z]|rbd|dm-|loop)/;
const VOLUME = /\b(Mount|Map|Unmount|Unmap|Attach)Volume\.|error mounting/;
const UNKNOWN_GPU = /nvidia-container-cli[\w.]*: device error: ((?:GPU|MIG)-[\w/-]+|\d+): unknown device/g;

function firstOf(pattern: RegExp, text: string): string | null {
  return pattern.exec(text)?.slice(1).find(Boolean) ?? null;
}

function allOf(pattern: RegExp, text: string): string[] {
  return sortedText([...text.matchAll(pattern)].map(([whole, part]) => part ?? whole));
}

function claimProblem(text: string): DeviceProblem {
  const unregistered = firstOf(UNREGISTERED, text);
  const whilePreparing = unregistered || UNREACHABLE.test(text) ? 'driver-unregistered' : 'prepare-failed';
  return {
    kind: UNPREPARE.test(text) ? 'unprepare-failed' : whilePreparing,
    driver: unregistered ?? firstOf(DRIVER, text),
    claim: firstOf(CLAIM, text),
    devices: allOf(DEVICE_NAME, text),
    otherClaimUid: firstOf(OTHER_CLAIM, text),
  };
}

/** Null for a message about anything else, such as an image, a volume or a crash loop. */
export function deviceProblemOf(message: string | null): DeviceProblem | null {
  // Web pages and chats turn spaces into no-break spaces.
  const text = message?.slice(0, LONGEST_MESSAGE).replaceAll('\u00a0', ' ') ?? '';
  if ([PREPARE, UNPREPARE, UNREGISTERED].some((words) => words.test(text))) return claimProblem(text);
  const unnamed = { driver: null, claim: null, otherClaimUid: null };
  const unresolvable = UNRESOLVABLE.exec(text);
  if (unresolvable) return { kind: 'cdi-missing', ...unnamed, devices: allOf(CDI_NAME, unresolvable[1] ?? '') };
  if (VOLUME.test(text)) return null;
  const devices = [...allOf(MISSING_NODE, text).filter((path) => !NO_DEVICE.test(path)), ...allOf(UNKNOWN_GPU, text)];
  return devices.length > 0 ? { kind: 'device-node-missing', ...unnamed, devices } : null;
}
