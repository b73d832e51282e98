// Classifies the kubelet's and the runtimes' errors about devices and claims. Only names are kept from them.
import { sortedText } from '../model/collections.ts';
import type { DeviceProblem } from '../model/schema/events.ts';

/** The names that matter come early, and a driver's error can be of any length. */
const LONGEST_MESSAGE = 4096;

const NAME = '[a-zA-Z0-9](?:[\\w.-]{0,251}[a-zA-Z0-9])?';
const UID = '[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}';

const UNPREPARE = /NodeUnprepareResources?\b|unprepare dynamic resources/i;
const PREPARE = /NodePrepareResources?\b|\bprepare dynamic resources/i;
/** The wording from 1.34, and the earlier one. */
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

/** containerd, CRI-O and NVIDIA's runtime all pass on this error of the CDI library. */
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
const ANY_NODE = new RegExp(DEVICE_PATH, 'g');
const PCI_ADDRESS = /\b[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]\b/g;
const SANDBOX = /CreatePodSandbox|create pod sandbox/i;
const CREATE =
  /\b(CreateContainerError|RunContainerError|StartError|ContainerCannotRun|Pre(Create|Start)HookError|FailedCreatePodContainer)\b|^Failed: /;
/** An image, a volume, a ConfigMap or Secret, or the container's own command. */
const UNRELATED =
  /^(Pulling|Pulled|Failed(Mount|AttachVolume|MapVolume)):|\b(ErrImage\w+|ImagePullBackOff|InvalidImageName|CreateContainerConfigError|PostStartHookError)\b|pull(ing)? (and unpack )?image|unmounted volumes|\b(Mount|Map|Attach)Volume\.|subPath|kubernetes\.io~|\b(secret|configmap) \\*"[^"]*" not found|couldn't find key|runAsNonRoot|\bexec:? \\*"|no command specified/i;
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

export function problemOfKind(kind: DeviceProblem['kind'], devices: string[]): DeviceProblem {
  return { kind, driver: null, claim: null, devices, otherClaimUid: null };
}

/** `message` is `REASON: MESSAGE`. Null if it does not say why a pod cannot start, as in a crash loop. */
export function deviceProblemOf(message: string): DeviceProblem | null {
  // Web pages and chats turn spaces into no-break spaces.
  const text = message.slice(0, LONGEST_MESSAGE).replaceAll('\u00a0', ' ');
  if ([PREPARE, UNPREPARE, UNREGISTERED].some((words) => words.test(text))) return claimProblem(text);
  const paths = (pattern: RegExp): string[] => allOf(pattern, text).filter((path) => !NO_DEVICE.test(path));
  const unresolvable = UNRESOLVABLE.exec(text);
  if (unresolvable) return problemOfKind('cdi-missing', allOf(CDI_NAME, unresolvable[1] ?? ''));
  const missing = VOLUME.test(text) ? [] : [...paths(MISSING_NODE), ...allOf(UNKNOWN_GPU, text)];
  if (missing.length > 0) return problemOfKind('device-node-missing', missing);
  if (UNRELATED.test(text)) return problemOfKind('unrelated', []);
  if (SANDBOX.test(text))
    return problemOfKind('sandbox-failed', sortedText([...paths(ANY_NODE), ...allOf(PCI_ADDRESS, text)]));
  return CREATE.test(text) ? problemOfKind('create-failed', paths(ANY_NODE)) : null;
}
