// The tests' end of the control socket: POST /METHOD with a JSON array of arguments calls inside/methods.ts.
import { type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import type { Methods } from './inside/methods.ts';
import { commandLine } from './shell.ts';

export type MethodName = keyof Methods;

export type Remote<Name extends MethodName> = (
  ...args: Parameters<Methods[Name]>
) => Promise<Awaited<ReturnType<Methods[Name]>>>;

export function remoteMethod<Name extends MethodName>(socketPath: string, name: Name): Remote<Name> {
  return async (...args) => {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request({ socketPath, method: 'POST', path: `/${name}`, agent: false }, resolve)
        .on('error', reject)
        .end(encodeArguments(args));
    });
    const body = await text(response);
    if (response.statusCode !== 200) throw new Error(`lab.${name}: ${body.trim()}`);
    return body === '' ? undefined : JSON.parse(body);
  };
}

export function curlCommand(socketPath: string, name: MethodName, args: unknown[]): string {
  return curlWith(socketPath, name, encodeArguments(args));
}

/** For a shell script: passes `word` and then the script's own arguments. */
export function forwardingCommand(socketPath: string, name: MethodName, word: string): string {
  const toJson = commandLine(['jq', '--null-input', '$ARGS.positional', '--args', '--', word]);
  return `${toJson} "$@" | ${curlWith(socketPath, name, '@-')}`;
}

function curlWith(socketPath: string, name: MethodName, data: string): string {
  const options = ['--disable', '--silent', '--show-error', '--fail-with-body', '--noproxy', '*'];
  return commandLine(['curl', ...options, '--unix-socket', socketPath, '--data', data, `http://localhost/${name}`]);
}

/** JSON would turn an omitted option into null, which default parameters do not replace. */
function encodeArguments(args: unknown[]): string {
  return JSON.stringify(args.filter((argument) => argument !== undefined));
}
