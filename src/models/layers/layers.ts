// The weights of layers, and the layers that treat each row of a [steps, channels] tensor on its own.
import type { FileRange } from '../../formats/checkpoints/weights.js';
import type { Graph, Value } from '../graph/graph.js';
import { ELEMENT_TYPES } from '../graph/onnx.js';

/** An affine map, with `weight` in PyTorch's order: [outputs, inputs]. */
export interface Linear {
  weight: Float32Array;
  outputs: number;
  bias?: Float32Array;
}

/** A `Linear` whose weight may stay in its checkpoint, where nothing can be folded into it. */
export interface StoredLinear extends Omit<Linear, 'weight'> {
  weight: Float32Array | FileRange;
  /** Multiplies the result, at no cost. */
  scale?: number;
}

/** `weight` is in PyTorch's order: [outputs, inputs, kernel]. A clip of n steps gives ceil(n / stride). */
export interface Convolution extends Linear {
  kernel: number;
  stride: number;
  dilation: number;
  /** Steps of padding before a clip. After it comes as much as its last output needs. */
  padding: number;
  /** Only the `native` method takes more than one. */
  groups?: number;
}

export interface Norm {
  weight: Float32Array;
  bias: Float32Array;
  epsilon: number;
}

/** Multiplies each row of a matrix by its factor, in place: folds a scale into the layer before it. */
export function scaleRows(matrix: Float32Array, factors: Float32Array): Float32Array {
  const width = matrix.length / factors.length;
  for (let row = 0; row < factors.length; row++) {
    const factor = factors[row]!;
    for (let i = row * width; i < (row + 1) * width; i++) matrix[i]! *= factor;
  }
  return matrix;
}

/** Scales each row of a matrix to length 1, in place. A row of zeros stays as it is. */
export function unitRows(matrix: Float32Array, rows: number): Float32Array {
  return scaleRows(
    matrix,
    Float32Array.from(squaredLengths(matrix, rows), (sum) => 1 / Math.max(Math.sqrt(sum), 1e-12)),
  );
}

function squaredLengths(matrix: Float32Array, rows: number): number[] {
  const width = matrix.length / rows;
  return Array.from({ length: rows }, (_, row) => {
    let sum = 0;
    for (let i = row * width; i < (row + 1) * width; i++) sum += matrix[i]! ** 2;
    return sum;
  });
}

/** Reorders a convolution's weight from [outputs, channels, kernel] to [outputs, kernel, channels]. */
export function channelsLast(weight: Float32Array, channels: number, kernel: number): Float32Array {
  const result = new Float32Array(weight.length);
  for (let base = 0, to = 0; base < weight.length; base += channels * kernel) {
    for (let tap = 0; tap < kernel; tap++) {
      for (let channel = 0; channel < channels; channel++) result[to++] = weight[base + channel * kernel + tap]!;
    }
  }
  return result;
}

export function linear(graph: Graph, x: Value, { weight, outputs, bias, scale }: StoredLinear): Value {
  const matrix = graph.constant(weight, [outputs, weight.length / outputs]);
  const inputs = bias ? [x, matrix, graph.constant(scale ? bias.map((value) => value * scale) : bias)] : [x, matrix];
  return graph.op('Gemm', inputs, { transB: 1, ...(scale && { alpha: { float: scale } }) });
}

export function layerNorm(graph: Graph, x: Value, { weight, bias, epsilon }: Norm): Value {
  return graph.op('LayerNormalization', [x, graph.constant(weight), graph.constant(bias)], {
    epsilon: { float: epsilon },
  });
}

export function feedForward(graph: Graph, x: Value, up: StoredLinear, down: StoredLinear): Value {
  return linear(graph, graph.op('Gelu', [linear(graph, x, up)]), down);
}

/** ELU as max(x, 0) - max(1 - exp(x), 0). On CPU, these four vectorised operators take a quarter of `Elu`'s time. */
export function expandedElu(graph: Graph, x: Value): Value {
  const dip = graph.op('HardSigmoid', [graph.op('Exp', [x])], { alpha: { float: -1 }, beta: { float: 1 } });
  return graph.op('Sub', [graph.op('Relu', [x]), dip]);
}

/** The index of the code nearest to each row: the one with the largest x·c - |c|²/2. */
export function nearestCode(graph: Graph, x: Value, codebook: Float32Array, size: number): Value {
  const bias = Float32Array.from(squaredLengths(codebook, size), (sum) => -sum / 2);
  return graph.op('ArgMax', [linear(graph, x, { weight: codebook, outputs: size, bias })], { axis: 1, keepdims: 0 });
}

/** Residual vector quantization. Gives a [steps, 1] column per codebook, as floats like every other output. */
export function residualCodes(graph: Graph, x: Value, codebooks: Float32Array[], size: number): Value[] {
  let residual = x;
  return codebooks.map((codebook, level) => {
    const codes = nearestCode(graph, residual, codebook, size);
    if (level < codebooks.length - 1) {
      const vectors = graph.op('Gather', [graph.constant(codebook, [size, codebook.length / size]), codes]);
      residual = graph.op('Sub', [residual, vectors]);
    }
    return graph.reshape(graph.op('Cast', [codes], { to: ELEMENT_TYPES.float32 }), [-1, 1]);
  });
}
