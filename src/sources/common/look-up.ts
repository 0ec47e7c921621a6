// Finds a field in a row's metadata.

export type Values = Record<string, unknown>;

/** Where a name is looked for. WebDataset, and parquet converted from it, keep their metadata under `json`. */
export const pathsOf = (field: string): string[] => [field, `json.${field}`];

/** The value at a dotted path, whose dots may also be part of a key. Below a null, all is null. */
function valueAt(value: unknown, path: string): unknown {
  if (value === null) return null;
  if (typeof value !== 'object') return undefined;
  if (Object.hasOwn(value, path)) return (value as Values)[path];
  for (let dot = path.indexOf('.'); dot >= 0; dot = path.indexOf('.', dot + 1)) {
    const head = path.slice(0, dot);
    if (Object.hasOwn(value, head)) return valueAt((value as Values)[head], path.slice(dot + 1));
  }
  return undefined;
}

/** The first value under these names that is not null; else null if the row has one of them, or undefined. */
export function lookUp(values: Values, names: string[]): unknown {
  let found: null | undefined;
  for (const path of names.flatMap(pathsOf)) {
    const value = valueAt(values, path);
    if (value === null) found = null;
    else if (value !== undefined) return value;
  }
  return found;
}
