import type { InferenceSession, Tensor } from 'onnxruntime-node';
import { sizeOf } from '../../core/arrays.js';
import type { Device } from '../../core/context.js';
import { setRuntimeEnvironment } from '../devices/environment.js';
import { encodeModel, type Model, type TensorData, typeOf } from './onnx.js';

export type Feeds = Record<string, { data: TensorData; shape: number[] }>;

/** A graph that is ready to run. A call blocks its thread. */
export type Session = (feeds: Feeds) => Promise<Record<string, Float32Array>>;

/** Makes a session of a model, on some device. */
export type Compile = (model: Model) => Promise<Session>;

export type Tensors = Record<string, { type: Tensor.Type; data: Tensor.DataType; shape: readonly number[] }>;

export interface OpenSession {
  run: Session;
  /** Like `run`, for a model whose types and shapes are not ours to choose. */
  call(feeds: Tensors, wanted?: readonly string[]): Promise<Tensors>;
  inputs: readonly InferenceSession.ValueMetadata[];
  outputs: readonly string[];
}

const mapValues = <From, To>(record: Record<string, From>, change: (value: From) => To): Record<string, To> =>
  Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value)]));

/** Opens a model, given as its bytes or as the path of an .onnx file. */
export async function openSession(
  model: Uint8Array | string,
  { provider, index }: Device,
  options: InferenceSession.SessionOptions = {},
  carried: Model['carried'] = [],
): Promise<OpenSession> {
  setRuntimeEnvironment();
  const ort = await import('onnxruntime-node');
  const session = await ort.InferenceSession.create(model as Uint8Array, {
    executionProviders: [provider === 'cuda' ? { name: provider, deviceId: index } : provider],
    // One single-threaded session per core is faster than one session on all cores.
    intraOpNumThreads: 1,
    // It would keep a memory plan for every shape that it has ever seen.
    enableMemPattern: false,
    // Failures are thrown; its own log would only break into the progress display.
    logSeverityLevel: 4,
    // The binding can leave a tensor on the device only with WebGPU.
    ...(provider === 'webgpu' &&
      carried.length > 0 && {
        preferredOutputLocation: Object.fromEntries(carried.map(({ output }) => [output, 'gpu-buffer'] as const)),
      }),
    ...options,
  });
  const kept: Record<string, Tensor> = {};
  for (const { input } of carried) {
    const shape = input.shape as number[];
    kept[input.name] = new ort.Tensor(new Float32Array(sizeOf(shape)), shape);
  }
  const call: OpenSession['call'] = async (feeds, wanted = session.outputNames) => {
    const inputs = mapValues(feeds, ({ type, data, shape }) => new ort.Tensor(type, data, shape));
    const results = { ...(await session.run({ ...inputs, ...kept }, wanted)) };
    for (const { input, output } of carried) {
      kept[input.name]!.dispose();
      kept[input.name] = results[output]!;
      delete results[output];
    }
    return mapValues(results, ({ type, data, dims }) => ({ type, data, shape: dims }));
  };
  const run: Session = async (feeds) => {
    const results = await call(mapValues(feeds, (feed) => ({ ...feed, type: typeOf(feed.data) })));
    return mapValues(results, ({ data }) => data as Float32Array);
  };
  return { run, call, inputs: session.inputMetadata, outputs: session.outputNames };
}

export function compileFor(device: Device): Compile {
  return async (model) => {
    const { bytes, externalData, folder } = encodeModel(model);
    // It maps that file into memory. Without repacked copies, all processes of a machine share the weights.
    const weights = folder
      ? { extra: { session: { model_external_initializers_file_folder_path: folder, disable_prepacking: '1' } } }
      : { externalData };
    return (await openSession(bytes, device, weights, model.carried)).run;
  };
}
