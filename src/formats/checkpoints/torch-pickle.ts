// The pickle inside a torch archive, which says where in the archive each tensor's values lie.
import { z } from 'zod';
import { RunError } from '../../core/errors.js';
import { type Global, unpickle } from '../pickle.js';

/** A view of a storage. The offset and strides count elements. */
export class TensorView {
  constructor(
    readonly storage: string,
    readonly dtype: string,
    readonly offset: number,
    readonly shape: number[],
    readonly strides: number[],
  ) {}
}

const FLOAT_STORAGES = new Map([
  ['torch.DoubleStorage', 'F64'],
  ['torch.FloatStorage', 'F32'],
  ['torch.HalfStorage', 'F16'],
  ['torch.BFloat16Storage', 'BF16'],
]);

const count = z.int().nonnegative();
const sides = z.array(count).max(16);
const storageId = z.tuple([z.literal('storage'), z.object({ name: z.string() }), z.string()], z.unknown());
const tensorArguments = z.tuple([storageId, count, sides, sides], z.unknown());

function rebuildTensor(args: unknown[]): TensorView {
  const { data } = tensorArguments.safeParse(args);
  if (!data || data[2].length !== data[3].length) throw new Error('its pickle has a malformed tensor');
  const [[, { name }, key], offset, shape, strides] = data;
  return new TensorView(key, FLOAT_STORAGES.get(name) ?? name, offset, shape, strides);
}

const CALLS = new Map<string, Global['call']>([
  ['torch._utils._rebuild_tensor_v2', rebuildTensor],
  ['torch._utils._rebuild_parameter', ([tensor]) => tensor],
  ['torch._utils._rebuild_parameter_with_state', ([tensor]) => tensor],
  ['collections.OrderedDict', () => new Map()],
  ['collections.defaultdict', () => new Map()],
  ['collections.Counter', () => new Map()],
]);

/** What training checkpoints keep beside their weights. It is passed over. */
const IGNORED = [
  /^torch\.(\w+Storage|Size|device|b?float\d+|u?int\d+|bool|storage\.UntypedStorage|_utils\._rebuild_tensor_v3)$/,
  /^numpy\.(dtype|ndarray|_?core\.multiarray\.(scalar|_reconstruct))$/,
  /^(builtins|__builtin__)\.(set|frozenset|dict|list|int|long|float|complex|bytes|bytearray)$/,
  /^(_codecs\.encode|argparse\.Namespace|pathlib\.(_local\.)?\w*Path)$/,
];

function global(name: string): Global {
  if (CALLS.has(name)) return { name, call: CALLS.get(name) };
  if (IGNORED.some((pattern) => pattern.test(name))) return { name, call: () => null };
  throw new RunError(
    `its pickle asks for ${JSON.stringify(name.slice(0, 100))}, and wavemill runs no code from a checkpoint. If you trust the file, save only its state_dict()`,
  );
}

/** Follows a dotted name through nested dicts and lists. Keys may have dots of their own. */
function find(node: unknown, name: string, tried: Map<unknown, Set<string>>): TensorView | undefined {
  if (name === '' && node instanceof TensorView) return node;
  // A dict can hold itself, under many keys.
  if (!(node instanceof Map || Array.isArray(node)) || name === '' || tried.get(node)?.has(name)) return undefined;
  tried.set(node, (tried.get(node) ?? new Set<string>()).add(name));
  const parts = name.split('.');
  for (let taken = parts.length; taken > 0; taken--) {
    const key = parts.slice(0, taken).join('.');
    const child = node instanceof Map ? (node.get(key) ?? node.get(Number(key))) : node[Number(key)];
    const found = find(child, parts.slice(taken).join('.'), tried);
    if (found) return found;
  }
  return undefined;
}

/** Gives a function that finds a tensor by name. A tensor that was saved on its own has the empty name. */
export function readTorchPickle(bytes: Buffer): (name: string) => TensorView | undefined {
  const root = unpickle(bytes, { global, persistent: (id) => id });
  return (name) => find(root, name, new Map());
}
