import { readFile } from 'node:fs/promises';
import protobuf from 'protobufjs/minimal.js';
import { messageOf, RunError } from '../../core/errors.js';

/** The values of a message's field of strings or messages. */
function fields(message: Uint8Array, id: number): Buffer[] {
  const reader = protobuf.Reader.create(message);
  const found: Buffer[] = [];
  while (reader.pos < reader.len) {
    const tag = reader.uint32();
    if (tag === ((id << 3) | 2)) found.push(reader.bytes() as Buffer);
    else reader.skipType(tag & 7);
  }
  return found;
}

/** The files in which a model keeps its weights, relative to its own folder. */
export async function externalFiles(path: string): Promise<string[]> {
  try {
    // In onnx.proto: graph, initializer, external_data, and that entry's key and value.
    const entries = [7, 5, 13].reduce((all, id) => all.flatMap((one) => fields(one, id)), [
      await readFile(path),
    ] as Buffer[]);
    const located = entries.filter((entry) => String(fields(entry, 1)) === 'location');
    const files = [...new Set(located.map((entry) => String(fields(entry, 2))))];
    const outside = files.find((file) => /^[/\\]|(^|[/\\])\.\.([/\\]|$)/.test(file));
    if (outside) throw new Error(`its weights are outside its folder, in ${JSON.stringify(outside.slice(0, 100))}`);
    return files;
  } catch (error) {
    throw new RunError(`${path} is not a sound ONNX model: ${messageOf(error)}`);
  }
}
