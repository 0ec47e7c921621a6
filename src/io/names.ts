import { digest } from '../core/hash.js';

/** Leaves room for suffixes and extensions in a name of 255 bytes. */
const NAME_BYTES = 200;
/** What a path or some file system gives a meaning: separators, wildcards, control codes, dots and spaces at the ends. */
const UNSAFE = /[/\\:*?"<>|%\p{Cc}]|^[. ]|[. ]$/gu;
/** Windows' devices, and an output's own folders. */
const RESERVED = /^(con|prn|aux|nul|com\d|lpt\d)(\.|$)|^(wavemill|rejects)$/i;

/** A user's text as one piece of a path. Ordinary names stay as they are. */
export function safeName(text: string): string {
  const escaped = Buffer.from(text)
    .toString()
    .replace(UNSAFE, (sign) => `%${sign.charCodeAt(0).toString(16).padStart(2, '0').toUpperCase()}`);
  const name = escaped === '' || RESERVED.test(escaped) ? `_${escaped}` : escaped;
  if (Buffer.byteLength(name) <= NAME_BYTES) return name;
  return `${[...name].slice(0, 40).join('')}-${digest(text).slice(0, 16)}`;
}

/**
 * Names each file by its path below the folder that all share. Files with the same path, as when URLs differ only by
 * host or query, are told apart by their order (`a.tar`, `a~2.tar`): unlike a signed query, that stays the same.
 */
export function uniqueNames(paths: string[][]): string[] {
  const first = paths[0] ?? [];
  let shared = 0;
  while (shared < first.length && paths.every((path) => shared < path.length - 1 && path[shared] === first[shared])) {
    shared++;
  }
  const plain = paths.map((path) => path.slice(shared).filter(Boolean).join('/') || 'index');
  const taken = new Set(plain);
  const lastNumber = new Map<string, number>();
  return plain.map((name) => {
    let number = lastNumber.get(name);
    let unique = name;
    if (number === undefined) number = 1;
    else while (taken.has(unique)) unique = name.replace(/(\.[^/]*)?$/, `~${++number}$&`);
    lastNumber.set(name, number);
    taken.add(unique);
    return unique;
  });
}
