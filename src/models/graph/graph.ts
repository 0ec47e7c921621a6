import type { Attributes, Constant, ElementType, Model } from './onnx.js';

/** The name of a tensor in a graph. */
export type Value = string;

/** Builds an ONNX model, one operator at a time. */
export class Graph {
  readonly model: Model = { inputs: [], outputs: [], nodes: [], constants: [] };
  #names = 0;

  #name(stem: string): Value {
    return `${stem}_${this.#names++}`;
  }

  input(type: ElementType, shape: (number | string)[]): Value {
    const name = this.#name('input');
    this.model.inputs.push({ name, type, shape });
    return name;
  }

  output(value: Value): Value {
    this.model.outputs.push({ name: value, type: 'float32' });
    return value;
  }

  /** Makes `value` the next call's `input`. */
  carry(value: Value, input: Value): void {
    this.model.carried ??= [];
    this.model.carried.push({
      input: this.model.inputs.find(({ name }) => name === input)!,
      output: this.output(value),
    });
  }

  /** The last `count` indices of `axis`. */
  last(value: Value, count: number, axis: number): Value {
    return this.op('Slice', [value, ...[-count, 2 ** 31 - 1, axis].map((one) => this.integers([one]))]);
  }

  constant(data: Constant['data'], shape: number[] = [data.length]): Value {
    const name = this.#name('constant');
    this.model.constants.push({ name, shape, data });
    return name;
  }

  scalar(value: number): Value {
    return this.constant(Float32Array.of(value), []);
  }

  integers(values: number[]): Value {
    return this.constant(BigInt64Array.from(values, BigInt));
  }

  op(op: string, inputs: Value[], attributes: Attributes = {}): Value {
    const output = this.#name(op);
    this.model.nodes.push({ op, inputs, outputs: [output], attributes });
    return output;
  }

  /** Cuts `value` into equal parts along `axis`. */
  split(value: Value, parts: number, axis: number): Value[] {
    const outputs = Array.from({ length: parts }, () => this.#name('Split'));
    this.model.nodes.push({ op: 'Split', inputs: [value], outputs, attributes: { axis, num_outputs: parts } });
    return outputs;
  }

  reshape(value: Value, shape: number[]): Value {
    return this.op('Reshape', [value, this.integers(shape)]);
  }

  transpose(value: Value, perm: number[]): Value {
    return this.op('Transpose', [value], { perm });
  }
}
