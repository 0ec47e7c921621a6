import type { InferenceSession } from 'onnxruntime-node';
import type { Device } from '../core/context.js';
import { setRuntimeEnvironment } from './environment.js';
import { encodeModel, type Model, type TensorData, typeOf } from './onnx.js';

export type Feeds = Record<string, { data: TensorData; shape: number[] }>;

/** A graph that is ready to run. A call blocks its thread. */
export type Session = (feeds: Feeds) => Promise<Record<string, Float32Array>>;

/** Makes a session of a model, on some device. */
export type Compile = (model: Model) => Promise<Session>;

/** Opens a model, given as its bytes or as the path of an .onnx file. */
export async function openSession(
  model: Uint8Array | string,
  { provider, index }: Device,
  options: InferenceSession.SessionOptions = {},
): Promise<{ run: Session; inputs: readonly InferenceSession.ValueMetadata[]; outputs: readonly string[] }> {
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
    ...options,
  });
  const run: Session = async (feeds) => {
    const inputs = Object.entries(feeds).map(([name, { data, shape }]) => [
      name,
      new ort.Tensor(typeOf(data), data, shape),
    ]);
    const outputs = await session.run(Object.fromEntries(inputs));
    return Object.fromEntries(Object.entries(outputs).map(([name, { data }]) => [name, data as Float32Array]));
  };
  return { run, inputs: session.inputMetadata, outputs: session.outputNames };
}

export function compileFor(device: Device): Compile {
  return async (model) => {
    const { bytes, externalData, folder } = encodeModel(model);
    // It maps that file into memory. Without repacked copies, all processes of a machine share the weights.
    const weights = folder
      ? { extra: { session: { model_external_initializers_file_folder_path: folder, disable_prepacking: '1' } } }
      : { externalData };
    return (await openSession(bytes, device, weights)).run;
  };
}
