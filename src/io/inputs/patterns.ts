import braces from 'braces';
import { RunError } from '../../core/errors.js';
import { checkCount } from './input-file.js';

/** The parts of the braces package's syntax tree that decide how many strings come out. */
interface Node {
  type: string;
  value?: string;
  ranges?: number;
  nodes?: Node[];
}

const { parse } = braces as unknown as { parse(pattern: string): Node };

function count({ type, ranges, nodes = [] }: Node): number {
  if (ranges) {
    const [from = '', to = '', step] = nodes.filter((node) => node.type === 'text').map((node) => node.value);
    const span = Number(to) - Number(from);
    const length = Math.abs(Number.isNaN(span) ? to.charCodeAt(0) - from.charCodeAt(0) : span);
    return Math.floor(length / (Math.abs(Number(step)) || 1)) + 1 || 1;
  }
  let earlier = 0;
  let choice = 1;
  for (const node of nodes) {
    if (type === 'brace' && node.type === 'comma') [earlier, choice] = [earlier + choice, 1];
    else choice *= count(node);
  }
  return earlier + choice;
}

/** Expands `{000..999}` and `{a,b}`, having made sure that the result is of a size to hold. */
export function expandBraces(pattern: string, label: string): string[] {
  if (!pattern.includes('{')) return [pattern];
  // The package gives these a shell's meaning. In a location they are just characters.
  const escaped = pattern.replace(/[\\"'`()[\]\u00a0\ufeff]/g, '\\$&');
  try {
    checkCount(count(parse(escaped)), label);
    return braces(escaped, { expand: true, rangeLimit: Infinity });
  } catch (error) {
    throw error instanceof RunError ? error : new RunError(`${label}: its braces cannot be expanded`);
  }
}

export const isGlob = (pattern: string): boolean => /[*?]|\[.+\]/.test(pattern);

/** Leaves `*`, `**`, `?` and `[...]` as the only characters that mean something to the glob libraries. */
export const plainGlob = (pattern: string): string => pattern.replace(/[\\(){}|+@"]|(?<!\[)!/g, '\\$&');

/** Says what a folder holds, for a pattern that matched nothing in it. */
export function holding(folder: string, names: string[]): string {
  if (names.length === 0) return `${folder} is empty`;
  const more = names.length > 3 ? ` and ${names.length - 3} more` : '';
  return `${folder} holds ${names.toSorted().slice(0, 3).join(', ')}${more}`;
}
