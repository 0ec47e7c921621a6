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
