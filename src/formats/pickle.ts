// Python's pickle, protocols 2 to 5, as data. Nothing is imported or run: the caller says what each name stands for.

/** What a name stands for. A pickle may call it with arguments, or pass it around as a value. */
export interface Global {
  name: string;
  call?(args: unknown[]): unknown;
}

export interface Unpickling {
  /** Takes `module.name`, and throws if that is not allowed. */
  global(name: string): Global;
  /** Resolves a reference to something outside the pickle. */
  persistent(id: unknown): unknown;
  /** Takes the state that a pickle gives one of its objects. */
  build?(object: unknown, state: unknown): void;
}

/** Gives a `Map` for a dict, and an array for a list, tuple or set. The attributes of objects go to `build`. */
export function unpickle(bytes: Buffer, { global, persistent, build }: Unpickling): unknown {
  const memo = new Map<number, unknown>();
  const outer: unknown[][] = [];
  let stack: unknown[] = [];
  let at = 0;

  const fault = (why: string) => new Error(`${why} at byte ${at} of its pickle`);
  function take(length: number): Buffer {
    if (length < 0 || at + length > bytes.length) throw fault('an early end');
    at += length;
    return bytes.subarray(at - length, at);
  }
  const unsigned = (length: number) => take(length).readUIntLE(0, length);
  const line = () =>
    take(bytes.indexOf(10, at) + 1 - at)
      .toString()
      .slice(0, -1);
  const push = (value: unknown) => stack.push(value);
  function pop(count: number): unknown[] {
    if (stack.length < count) throw fault('an empty stack');
    return stack.splice(stack.length - count);
  }
  function popToMark(): unknown[] {
    const items = stack;
    if (outer.length === 0) throw fault('a missing mark');
    stack = outer.pop()!;
    return items;
  }
  function recall(index: number): void {
    if (!memo.has(index)) throw fault('an unknown reference');
    push(memo.get(index));
  }
  function append(items: unknown[]): void {
    const list = stack.at(-1);
    if (!Array.isArray(list)) throw fault('items without a list');
    for (const item of items) list.push(item);
  }
  function assign(items: unknown[]): void {
    const dict = stack.at(-1);
    if (!(dict instanceof Map)) throw fault('items without a dict');
    for (let i = 0; i < items.length; i += 2) dict.set(items[i], items[i + 1]);
  }
  function call([callee, args]: unknown[]): void {
    const run = (callee as Global | null)?.call;
    if (!run || !Array.isArray(args)) throw fault('a malformed call');
    push(run(args));
  }
  const setState = ([state]: unknown[]) => build?.(stack.at(-1), state);
  function lookUp(parts: unknown[]): void {
    if (parts.some((part) => typeof part !== 'string')) throw fault('a malformed name');
    push(global(parts.join('.')));
  }
  const signed = (digits: Buffer) =>
    Number(BigInt.asIntN(digits.length * 8, BigInt(`0x0${Buffer.from(digits).reverse().toString('hex')}`)));

  const opcodes: Record<number, () => unknown> = {
    128: () => take(1), // PROTO
    149: () => take(8), // FRAME
    40: () => {
      outer.push(stack); // MARK
      stack = [];
    },
    48: () => pop(1), // POP
    49: popToMark, // POP_MARK
    78: () => push(null), // NONE
    136: () => push(true), // NEWTRUE
    137: () => push(false), // NEWFALSE
    75: () => push(unsigned(1)), // BININT1
    77: () => push(unsigned(2)), // BININT2
    74: () => push(take(4).readInt32LE()), // BININT
    138: () => push(signed(take(unsigned(1)))), // LONG1
    71: () => push(take(8).readDoubleBE()), // BINFLOAT
    140: () => push(take(unsigned(1)).toString()), // SHORT_BINUNICODE
    88: () => push(take(unsigned(4)).toString()), // BINUNICODE
    67: () => push(take(unsigned(1))), // SHORT_BINBYTES
    66: () => push(take(unsigned(4))), // BINBYTES
    41: () => push([]), // EMPTY_TUPLE
    93: () => push([]), // EMPTY_LIST
    143: () => push([]), // EMPTY_SET
    125: () => push(new Map()), // EMPTY_DICT
    133: () => push(pop(1)), // TUPLE1
    134: () => push(pop(2)), // TUPLE2
    135: () => push(pop(3)), // TUPLE3
    116: () => push(popToMark()), // TUPLE
    145: () => push(popToMark()), // FROZENSET
    97: () => append(pop(1)), // APPEND
    101: () => append(popToMark()), // APPENDS
    144: () => append(popToMark()), // ADDITEMS
    115: () => assign(pop(2)), // SETITEM
    117: () => assign(popToMark()), // SETITEMS
    113: () => memo.set(unsigned(1), stack.at(-1)), // BINPUT
    114: () => memo.set(unsigned(4), stack.at(-1)), // LONG_BINPUT
    148: () => memo.set(memo.size, stack.at(-1)), // MEMOIZE
    104: () => recall(unsigned(1)), // BINGET
    106: () => recall(unsigned(4)), // LONG_BINGET
    99: () => lookUp([line(), line()]), // GLOBAL
    147: () => lookUp(pop(2)), // STACK_GLOBAL
    82: () => call(pop(2)), // REDUCE
    129: () => call(pop(2)), // NEWOBJ
    98: () => setState(pop(1)), // BUILD
    81: () => push(persistent(pop(1)[0])), // BINPERSID
  };

  const STOP = 46;
  for (let opcode = unsigned(1); opcode !== STOP; opcode = unsigned(1)) {
    const run = opcodes[opcode];
    if (!run) throw fault(`the unsupported opcode ${opcode}`);
    run();
  }
  return pop(1)[0];
}
