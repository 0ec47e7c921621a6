// Operators of our own, for the CPU. A graph that has them is cut into stretches, which ONNX Runtime runs in between.

import { free } from '../../core/free.js';
import type { Value } from './graph.js';
import type { Attributes, Model, Node } from './onnx.js';
import type { Compile, Feeds } from './session.js';

/**
 * Is given an operator's constant inputs, and gives a function of its other inputs. The result has the shape of the
 * first of those, and lasts only until the next call of any kernel.
 */
export type Kernel = (
  constants: Float32Array[],
  attributes: Attributes,
) => Promise<(inputs: Float32Array[]) => Float32Array>;

/** Adds its results to `values`, and gives those that can be freed. */
type Step = (values: Feeds) => Promise<Float32Array[]>;

/** Only the first input of a kernel may pass from one stretch to another: [steps, channels], with `channels` an attribute. */
export function withKernels(compile: Compile, kernels: Record<string, Kernel>): Compile {
  return async (model) => {
    const constants = new Map(model.constants.map((constant) => [constant.name, constant]));
    const outputs = model.outputs.map(({ name }) => name);
    const widths = new Map<Value, number>();
    const groups: Node[][] = [];
    for (const node of model.nodes) {
      const last = groups.at(-1);
      if (node.op in kernels || !last || last[0]!.op in kernels) groups.push([node]);
      else last.push(node);
      if (node.op in kernels) widths.set(node.inputs[0]!, Number(node.attributes.channels));
    }

    async function kernelStep({ op, inputs, outputs, attributes }: Node): Promise<Step> {
      const fixed = inputs.flatMap((name) => (constants.get(name)?.data as Float32Array | undefined) ?? []);
      const fed = inputs.filter((name) => !constants.has(name));
      const run = await kernels[op]!(fixed, attributes);
      return async (values) => {
        const data = run(fed.map((name) => values[name]!.data as Float32Array));
        values[outputs[0]!] = { data, shape: values[fed[0]!]!.shape };
        return [];
      };
    }

    async function stretchStep(nodes: Node[], wanted: Set<Value>): Promise<Step> {
      const made = nodes.flatMap((node) => node.outputs);
      const used = [...new Set(nodes.flatMap((node) => node.inputs))].filter((name) => !made.includes(name));
      const fed = used.filter((name) => !constants.has(name));
      const portOf = (name: Value): Model['inputs'][number] =>
        model.inputs.find((port) => port.name === name) ?? { name, type: 'float32' };
      const session = await compile({
        nodes,
        inputs: fed.map(portOf),
        outputs: made.filter((name) => wanted.has(name)).map(portOf),
        constants: used.flatMap((name) => constants.get(name) ?? []),
      });
      return async (values) => {
        const results = Object.entries(await session(Object.fromEntries(fed.map((name) => [name, values[name]!]))));
        for (const [name, data] of results) {
          const width = widths.get(name) ?? 1;
          values[name] = { data, shape: [data.length / width, width] };
        }
        return results.filter(([name]) => !outputs.includes(name)).map(([, data]) => data);
      };
    }

    const steps: Step[] = [];
    for (const [i, nodes] of groups.entries()) {
      const later = groups.slice(i + 1).flatMap((group) => group.flatMap((node) => node.inputs));
      const wanted = new Set([...later, ...outputs]);
      steps.push(await (nodes[0]!.op in kernels ? kernelStep(nodes[0]!) : stretchStep(nodes, wanted)));
    }
    constants.clear();

    return async (feeds) => {
      const values = { ...feeds };
      const spent: Float32Array[] = [];
      for (const step of steps) spent.push(...(await step(values)));
      free(spent);
      return Object.fromEntries(outputs.map((name) => [name, values[name]!.data as Float32Array]));
    };
  };
}
