import { z } from 'zod';
import { suggest } from '../core/suggest.js';
import { redact } from '../io/redact.js';
import type { Path, Problem } from './document.js';

type Issue = z.core.$ZodIssue;
type JsonSchema = z.core.JSONSchema.JSONSchema;

const KINDS: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map of options',
  record: 'a map',
  null: 'null',
};

/** The keys that `schema` allows at `path`. */
function keysAt(schema: JsonSchema | boolean | undefined, path: Path): string[] {
  if (typeof schema !== 'object') return [];
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return choices.flatMap((choice) => keysAt(choice, path));
  const [key, ...rest] = path;
  if (key === undefined) return Object.keys(schema.properties ?? {});
  const inner =
    typeof key === 'number' ? schema.items : (schema.properties?.[String(key)] ?? schema.additionalProperties);
  return keysAt(inner as JsonSchema, rest);
}

/** What a value should have been, if the issue is only that it is of the wrong kind. */
function expectation(issue: Issue): string[] | undefined {
  if (issue.code === 'invalid_type') return [KINDS[issue.expected] ?? issue.expected];
  if (issue.code === 'invalid_value') return issue.values.map((value) => `\`${String(value)}\``);
  if (issue.code !== 'invalid_union') return undefined;
  const each = issue.errors.map(([first]) => (first?.path.length === 0 ? expectation(first) : undefined));
  return each.every((one) => one !== undefined) ? [...new Set(each.flat())] : undefined;
}

function describe(issue: Issue, base: Path, schema: z.ZodType): Problem[] {
  const path = [...base, ...issue.path];
  if (issue.code === 'unrecognized_keys') {
    const known = keysAt(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }), path);
    return issue.keys.map((key) => ({ path: [...path, key], message: `unknown option; ${suggest(key, known)}` }));
  }
  const expected = expectation(issue);
  if (expected) {
    if (issue.input === undefined) return [{ path, message: `is required, as ${expected.join(' or ')}` }];
    const given = redact(JSON.stringify(issue.input)).slice(0, 60);
    return [{ path, message: `must be ${expected.join(' or ')}, not ${given}` }];
  }
  if (issue.code === 'invalid_union') {
    // The choice that the value is of the right kind for says best what is wrong with it.
    const nearest = issue.errors.find(([first]) => first && (first.path.length > 0 || !expectation(first)));
    if (nearest) return nearest.flatMap((inner) => describe(inner, path, schema));
  }
  if ((issue.code === 'too_small' || issue.code === 'too_big') && ['number', 'int'].includes(issue.origin)) {
    const bound =
      issue.code === 'too_small'
        ? `${issue.inclusive ? 'at least' : 'above'} ${issue.minimum}`
        : `${issue.inclusive ? 'at most' : 'below'} ${issue.maximum}`;
    return [{ path, message: `must be ${bound}, not ${issue.input}` }];
  }
  const empty = issue.code === 'too_small' && issue.minimum === 1;
  return [{ path, message: empty ? 'must not be empty' : issue.message }];
}

/** Parses `value`, or adds to `problems` what is wrong with it, in a user's terms, and returns undefined. */
export function validate<T>(schema: z.ZodType<T>, value: unknown, path: Path, problems: Problem[]): T | undefined {
  const result = schema.safeParse(value, { reportInput: true });
  for (const problem of result.error?.issues.flatMap((issue) => describe(issue, [], schema)) ?? []) {
    problems.push({ ...problem, path: [...path, ...problem.path] });
  }
  return result.data;
}
