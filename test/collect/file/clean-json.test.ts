import { expect, it } from 'vitest';
import { dumpsOfBytes } from '../../../src/collect/file/read.ts';
import { MAX_NESTING } from '../../../src/model/limits.ts';

it.each([
  [MAX_NESTING, 'listReply'],
  [MAX_NESTING + 1, 'broken'],
])('treats a reply that is %i deep alike with and without other text in the file', async (depth, kind) => {
  const deep = '['.repeat(depth - 1) + ']'.repeat(depth - 1);
  const reply = `{\n"podResources": [{"name": "a", "namespace": "b"}], "more": ${deep}}\n`;
  for (const text of [reply, `$ cat reply.json\n${reply}`])
    expect((await dumpsOfBytes(Buffer.from(text))).map((dump) => dump.kind)).toEqual([kind]);
});
