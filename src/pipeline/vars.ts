import { isCollection, parseDocument } from 'yaml';
import { UsageError } from '../core/errors.js';
import { LIMITS } from '../core/limits.js';
import { suggest } from '../core/suggest.js';
import { keepSecret } from '../io/redact.js';
import type { Path, Problem } from './document.js';

/** `${name}`, or `$${name}` for the text itself. */
const REFERENCE = /\$(\$?)\{([^{}]*)\}/g;
const SECRET_NAME = /(token|secret|password|key)$/i;

/** A list, or a map. Templates and brace patterns also start with a brace, but with no `key: ` after it. */
const COLLECTION = /^(\[|\{\s*(\w+:\s|"\w+":))/;

/** A var whose default is text takes text as typed, so that `output=007` stays a name, unless a collection is given. */
function typed(text: string, fallback: unknown): unknown {
  const yaml = parseDocument(text);
  const value = yaml.errors.length === 0 ? yaml.toJS() : null;
  if (value && COLLECTION.test(text) && isCollection(yaml.contents) && yaml.contents.flow) return value;
  if (typeof fallback === 'string' || value === null || typeof value === 'string') return text;
  return fallback === null && String(value) !== text ? text : value;
}

function parseOverrides(sets: string[], defaults: Record<string, unknown>): Map<string, unknown> {
  const overrides = new Map<string, unknown>();
  for (const set of sets) {
    const [, name, text] = /^([^=]+)=(.*)$/s.exec(set) ?? [];
    if (name === undefined || text === undefined) throw new UsageError(`--set ${set}: write it as name=value`);
    if (!Object.hasOwn(defaults, name)) {
      throw new UsageError(`--set ${name}: the pipeline has no such var; ${suggest(name, Object.keys(defaults))}`);
    }
    overrides.set(name, typed(text, defaults[name]));
  }
  return overrides;
}

/**
 * Fills `${name}` in the keys and values of `body`, after parsing, so that no value can change the file's structure. A value
 * that is one reference takes the var's type. A default may use the vars above it; what `--set` gives stays as it is.
 */
export function fillVars(
  body: unknown,
  defaults: Record<string, unknown>,
  sets: string[],
): { filled: unknown; problems: Problem[] } {
  const overrides = parseOverrides(sets, defaults);
  const vars = new Map<string, unknown>();
  const problems: Problem[] = [];
  let budget: number = LIMITS.pipelineBytes;

  function spend(size: number, path: Path): boolean {
    if (budget >= 0 && budget < size) {
      problems.push({ path, message: `the pipeline expands to more than ${LIMITS.pipelineBytes / 2 ** 20} MiB` });
    }
    budget -= size;
    return budget >= 0;
  }

  function lookUp(name: string, path: Path, insideText: boolean): unknown {
    const value = vars.get(name);
    if (value === undefined) {
      problems.push({ path, message: `no var \`${name}\` is defined above; ${suggest(name, [...vars.keys()])}` });
    } else if (value === null) {
      problems.push({ path, message: `the var \`${name}\` has no default; give it with --set ${name}=VALUE` });
    } else if (insideText && typeof value === 'object') {
      problems.push({ path, message: `the var \`${name}\` is a list or map, and cannot be part of a text` });
    } else if (budget >= 0 && spend(JSON.stringify(value).length, path)) return value;
    return '';
  }

  function fill(value: unknown, path: Path): unknown {
    if (!spend(typeof value === 'string' ? value.length : 1 + path.length ** 2, path)) return null;
    if (Array.isArray(value)) return value.map((item, i) => fill(item, [...path, i]));
    if (typeof value === 'object' && value !== null) {
      return Object.fromEntries(
        Object.entries(value).map(([key, item]) => [fill(key, [...path, key]), fill(item, [...path, key])]),
      );
    }
    if (typeof value !== 'string') return value;
    const whole = /^\$\{([^{}]*)\}$/.exec(value);
    if (whole) return lookUp(whole[1]!, path, false);
    return value.replaceAll(REFERENCE, (all, escaped, name) =>
      escaped ? all.slice(1) : String(lookUp(name, path, true)),
    );
  }

  for (const [name, value] of Object.entries(defaults)) {
    const filled = overrides.has(name) ? overrides.get(name) : fill(value, ['vars', name]);
    if (SECRET_NAME.test(name) && typeof filled === 'string') keepSecret(filled);
    vars.set(name, filled);
  }
  return { filled: fill(body, []), problems };
}

/** Names the vars that a wrong value came from, since `--set` is where it is mended. `body` is not filled in yet. */
export function withVars(problem: Problem, body: unknown): Problem {
  let value = body;
  for (const key of problem.path) {
    if (typeof value === 'object') value = (value as Record<PropertyKey, unknown> | null)?.[key];
  }
  const references = typeof value === 'string' ? [...value.matchAll(REFERENCE)] : [];
  const names = references.filter(([, escaped]) => !escaped).map(([, , name]) => `\`${name}\``);
  if (names.length === 0) return problem;
  return { ...problem, message: `${problem.message} (from the var ${names.join(' or ')})` };
}
