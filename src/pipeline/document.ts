import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from 'yaml';
import { messageOf, UsageError } from '../core/errors.js';

export type Path = readonly PropertyKey[];

/** What a copy from a web page brings along: a no-break space as indentation or after a key, or a code fence. */
const PASTED = /^(?:```|[ -]*(?:\w+:)?\u00a0)/m;

/** A mistake, and the place in the pipeline's data where it is. */
export interface Problem {
  path: Path;
  message: string;
}

/** Such as `stages[2].mimi.codebooks: must be at most 32`. */
export function describeProblem({ path, message }: Problem): string {
  const option = path
    .map((key) => (typeof key === 'number' || String(key).includes('/') ? `[${String(key)}]` : `.${String(key)}`))
    .join('');
  return option ? `${option.replace(/^\./, '')}: ${message}` : message;
}

/** A parsed pipeline file that can say on which line any of its values stands. */
export class PipelineDocument {
  readonly data: unknown;
  private readonly lines = new LineCounter();
  private readonly yaml: Document;

  constructor(
    readonly name: string,
    saved: string,
  ) {
    const text = saved.replaceAll(/\r\n?/g, '\n');
    this.yaml = parseDocument(text, { lineCounter: this.lines, prettyErrors: false, merge: true });
    const [error] = [...this.yaml.errors, ...this.yaml.warnings];
    const pasted = PASTED.exec(text);
    if (pasted) {
      const advice =
        pasted[0] === '```' ? "remove the lines of Markdown's ```" : 'this is a no-break space; type a plain one';
      throw new UsageError(`${this.position(pasted.index + pasted[0].search(/[`\u00a0]/))}: ${advice}`);
    }
    if (error) {
      const line = text.split('\n')[this.lines.linePos(error.pos[0]).line - 1] ?? '';
      const hint = /[[{].*\S\{/.test(line)
        ? '. Inside { } or [ ], a value with braces needs quotes, as in "${name}"'
        : '';
      throw new UsageError(`${this.position(error.pos[0])}: ${error.message}${hint}`);
    }
    try {
      this.data = this.yaml.toJS();
    } catch (error) {
      throw new UsageError(`${name}: ${messageOf(error)}`);
    }
  }

  /** One error that lists the problems, each as `file:line:column: option: message`. */
  error(problems: Problem[]): UsageError {
    const placed = problems.map((problem) => ({ ...problem, offset: this.offsetOf(problem.path) }));
    const lines = placed
      .sort((a, b) => a.offset - b.offset)
      .map(({ path, message, offset }) => {
        return `${this.position(offset)}: ${describeProblem({ path, message })}`;
      });
    return new UsageError(lines.join('\n'));
  }

  /** Where the deepest part of `path` that the file has begins. */
  private offsetOf(path: Path): number {
    let node: unknown = this.yaml.contents;
    let offset = 0;
    for (const key of path) {
      const pair = isMap(node)
        ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === key)
        : undefined;
      node = isSeq(node) ? node.get(key, true) : pair?.value;
      const marker = pair?.key ?? node;
      if (!isNode(marker)) break;
      offset = marker.range?.[0] ?? offset;
    }
    return offset;
  }

  private position(offset: number): string {
    const { line, col } = this.lines.linePos(offset);
    return `${this.name}:${line}:${col}`;
  }
}
