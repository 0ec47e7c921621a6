// The part of onnx.proto that our graphs need. The bare numbers are its field numbers.
import { realpathSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import protobuf from 'protobufjs/minimal.js';
import { bytesOf } from '../../core/arrays.js';
import type { FileRange } from '../../formats/checkpoints/weights.js';

const IR_VERSION = 9;
const OPSET = 20;
export const ELEMENT_TYPES = { float32: 1, int32: 6, int64: 7 } as const;

export type ElementType = keyof typeof ELEMENT_TYPES;
export type TensorData = Float32Array | Int32Array | BigInt64Array;
/** A bare number is an integer. */
export type Attributes = Record<string, number | number[] | { float: number }>;

export interface Port {
  name: string;
  type: ElementType;
  /** A string names a size that is only known when the graph runs. */
  shape?: (number | string)[];
}

export interface Node {
  op: string;
  inputs: string[];
  outputs: string[];
  attributes: Attributes;
}

export interface Constant {
  name: string;
  shape: number[];
  /** A model's ranges must all be in one file. */
  data: TensorData | FileRange;
}

export interface Model {
  inputs: Port[];
  outputs: Port[];
  nodes: Node[];
  constants: Constant[];
  /** Inputs of fixed shape that are not fed. Each is zero at first, and then an output of the call before. */
  carried?: { input: Port; output: string }[];
}

export function typeOf(data: TensorData): ElementType {
  if (data instanceof Float32Array) return 'float32';
  return data instanceof Int32Array ? 'int32' : 'int64';
}

type Field = [id: number, value: number | { float: number } | string | Uint8Array];

function message(...fields: Field[]): Uint8Array {
  const writer = protobuf.Writer.create();
  for (const [id, value] of fields) {
    if (typeof value === 'number') writer.uint32(id << 3).int64(value);
    else if (typeof value === 'string') writer.uint32((id << 3) | 2).string(value);
    else if (value instanceof Uint8Array) writer.uint32((id << 3) | 2).bytes(value);
    else writer.uint32((id << 3) | 5).float(value.float);
  }
  return writer.finish();
}

const repeated = (id: number, values: Field[1][]): Field[] => values.map((value) => [id, value]);

/** Shape inference reads the small constants, so only those must be inside the model. */
const LARGEST_INSIDE = 1024;

function attribute([name, value]: [string, Attributes[string]]): Uint8Array {
  if (typeof value === 'number') return message([1, name], [20, 2], [3, value]);
  if (Array.isArray(value)) return message([1, name], [20, 7], ...repeated(8, value));
  return message([1, name], [20, 1], [2, value]);
}

function node({ op, inputs, outputs, attributes }: Node): Uint8Array {
  const settings = repeated(5, Object.entries(attributes).map(attribute));
  return message(...repeated(1, inputs), ...repeated(2, outputs), [3, outputs[0]!], [4, op], ...settings);
}

function port({ name, type, shape }: Port): Uint8Array {
  const sides = shape?.map((side) => message([typeof side === 'number' ? 1 : 2, side]));
  const tensor = message([1, ELEMENT_TYPES[type]], ...repeated(2, sides ? [message(...repeated(1, sides))] : []));
  return message([1, name], [2, message([1, tensor])]);
}

export interface EncodedModel {
  bytes: Uint8Array;
  externalData: { path: string; data: Uint8Array }[];
  /** The folder of the file in which the runtime finds the weights that were given as ranges. */
  folder?: string;
}

/** Weights stay outside the protobuf, which saves a copy and lifts its 2 GB limit. */
export function encodeModel(model: Model): EncodedModel {
  const range = model.constants.map(({ data }) => data).find((data) => 'path' in data);
  // The runtime follows no link out of the folder, and the Hub cache is made of links.
  const file = range && realpathSync(range.path);
  const externalData: EncodedModel['externalData'] = [];

  function initializer({ name, shape, data }: Constant): Uint8Array {
    const head: Field[] = [
      ...repeated(1, shape),
      [2, ELEMENT_TYPES['path' in data ? 'float32' : typeOf(data)]],
      [8, name],
    ];
    const outside = (place: Record<string, string | number>) => {
      const entries = Object.entries(place).map(([key, value]) => message([1, key], [2, String(value)]));
      return message(...head, ...repeated(13, entries), [14, 1]);
    };
    if ('path' in data) return outside({ location: basename(file!), offset: data.offset, length: 4 * data.length });
    // The runtime takes outside weights from files or from memory, but not from both.
    if (file || data.byteLength <= LARGEST_INSIDE) return message(...head, [9, bytesOf(data)]);
    externalData.push({ path: name, data: bytesOf(data) });
    return outside({ location: name });
  }

  const graph = message(
    ...repeated(1, model.nodes.map(node)),
    [2, 'wavemill'],
    ...repeated(5, model.constants.map(initializer)),
    ...repeated(11, model.inputs.map(port)),
    ...repeated(12, model.outputs.map(port)),
  );
  const bytes = message([1, IR_VERSION], [7, graph], [8, message([2, OPSET])]);
  return { bytes, externalData, folder: file && dirname(file) };
}
