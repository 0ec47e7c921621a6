// A speaker embedding model in an .onnx file, for `host`.
import type { Matrix } from '../../core/clip.js';
import type { Device } from '../../core/context.js';
import { messageOf, RunError } from '../../core/errors.js';
import { openSession } from '../graph/session.js';

export interface SpeakerSetup {
  path: string;
  device: Device;
}

export default async function open({ path, device }: SpeakerSetup) {
  const { run, inputs, outputs } = await openSession(path, device).catch((error) => {
    throw new RunError(`${path} is not an ONNX model that loads: ${messageOf(error)}`);
  });
  const [input] = inputs;
  if (inputs.length !== 1 || !input?.isTensor) {
    throw new RunError(`${path} takes ${inputs.map(({ name }) => name).join(', ')}; it must take only features`);
  }

  return async ({ data, width }: Matrix): Promise<Float32Array> => {
    // Keras models have an axis for channels.
    const shape = [1, data.length / width, width, ...(input.shape.length === 4 ? [1] : [])];
    const fits = input.shape.every((side, axis) => typeof side !== 'number' || side < 0 || side === shape[axis]);
    if (!fits || (input.shape.length > 0 && input.shape.length !== shape.length)) {
      throw new RunError(
        `${path} takes [${input.shape.join(', ')}], but the front end gives [${shape.join(', ')}]. ` +
          'Set `frontEnd` to the one that the model was trained with',
      );
    }
    return (await run({ [input.name]: { data: data as Float32Array, shape } }))[outputs[0]!]!;
  };
}
