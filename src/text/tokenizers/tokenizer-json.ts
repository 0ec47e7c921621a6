import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { Tokenizer as Native } from 'tokenizers';
import { messageOf, RunError } from '../../core/errors.js';
import type { Tokenizer } from './tokenizer.js';

interface Definition {
  added_tokens?: { id: number; content: string; special: boolean }[];
  model: {
    /** A list in a unigram model. */
    vocab: Record<string, number> | [piece: string, score: number][];
    merges?: (string | string[])[];
    unk_token?: string | null;
    dropout?: number | null;
  };
}

/**
 * Gives every special token a name that no transcript can spell, and returns those by the old names. Removing the tokens
 * instead would shift the ids of other added ones, and a unigram model would still find them among its own pieces.
 */
function hideSpecials({ added_tokens: added = [], model }: Definition): Map<string, string> {
  const secret = randomUUID();
  const aliases = new Map<string, string>();
  for (const token of added.filter(({ special }) => special)) {
    aliases.set(token.content, `${secret}-${token.id}-`);
    token.content = aliases.get(token.content)!;
  }
  const { vocab, merges, unk_token: unknown } = model;
  if (unknown) model.unk_token = aliases.get(unknown) ?? unknown;
  if (Array.isArray(vocab)) {
    for (const entry of vocab) entry[0] = aliases.get(entry[0]) ?? entry[0];
    return aliases;
  }
  const learnt = [...aliases].filter(([name]) => Object.hasOwn(vocab, name));
  for (const [name, alias] of learnt) {
    vocab[alias] = vocab[name]!;
    delete vocab[name];
  }
  if (merges && learnt.length > 0) {
    model.merges = merges.filter((merge) => {
      const [left = '', right = ''] = typeof merge === 'string' ? merge.split(' ') : merge;
      return !aliases.has(left) && !aliases.has(right) && !aliases.has(left + right);
    });
  }
  return aliases;
}

function vocabularyOf({ added_tokens: added = [], model: { vocab } }: Definition): number {
  const ids = [...(Array.isArray(vocab) ? vocab.keys() : Object.values(vocab)), ...added.map(({ id }) => id)];
  return 1 + ids.reduce((highest, id) => Math.max(highest, id), -1);
}

async function open(json: string): Promise<Tokenizer> {
  const definition: Definition = JSON.parse(json);
  if (!definition?.model?.vocab) throw new Error('it has no `model.vocab`');
  const aliases = hideSpecials(definition);
  // As in transformers, a file's own padding and truncation do not apply. Dropout would make the ids random.
  definition.model.dropout &&= null;
  const native = Native.fromString(JSON.stringify({ ...definition, padding: null, truncation: null }));

  const empty = await native.encode('');
  const marked = native.postProcess(await native.encode('a', null, { addSpecialTokens: false }), null, true);
  const first = marked.getSpecialTokensMask().indexOf(0);
  const names = [...aliases.keys()].sort((a, b) => b.length - a.length);
  return {
    vocabulary: vocabularyOf(definition),
    before: empty.getIds().slice(0, first),
    after: empty.getIds().slice(first),
    encode: async (text) => (await native.encode(text, null, { addSpecialTokens: false })).getIds(),
    trust: (text) => names.reduce((result, name) => result.replaceAll(name, aliases.get(name)!), text),
    idOf: (token) => native.tokenToId(aliases.get(token) ?? token) ?? undefined,
  };
}

export async function loadTokenizerJson(path: string): Promise<Tokenizer> {
  try {
    return await open(new TextDecoder().decode(await readFile(path)));
  } catch (error) {
    throw new RunError(`${path} is not a tokenizer.json: ${messageOf(error)}`);
  }
}
