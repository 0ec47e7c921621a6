import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { VALIDATION_FILE } from '../../core/clip-format.js';
import { messageOf, RunError, UsageError } from '../../core/errors.js';
import { suggest } from '../../core/suggest.js';
import {
  CONFIG_FILE,
  decodeConfig,
  decodeEmbeds,
  EMBEDS_FILE,
  type Embeds,
  type Tacotron2Config,
} from '../../formats/tacotron2.js';

export interface Tacotron2Speaker extends Embeds {
  name: string;
  path: string;
  /** The names of its clips' files, less `.npz`, sorted. */
  clips: string[];
}

export interface Tacotron2Opening {
  /** Speakers to leave out. */
  exclude?: Iterable<string>;
  /** Whether a folder without embeds.npz or data.yaml is passed over, as by default, or is an error. */
  skipIncomplete?: boolean;
  /** Audio settings that every speaker must have. */
  config?: Partial<Tacotron2Config>;
}

/** What an output keeps beside its speakers. */
const BOOKKEEPING = ['wavemill', 'rejects'];

const unreadable = (error: unknown): never => {
  throw new RunError(`Cannot read the dataset: ${messageOf(error)}`);
};
const namesIn = async (path: string) =>
  (await readdir(path).catch(unreadable)).filter((name) => name[0] !== '.').sort();

export async function load<T>(path: string, decode: (bytes: Uint8Array, name: string) => T): Promise<T> {
  return decode(await readFile(path).catch(unreadable), path);
}

/** Lists the speakers in the order of their names, and refuses those whose audio settings differ. */
export async function readSpeakers(
  root: string,
  { exclude = [], skipIncomplete = true, config: wanted }: Tacotron2Opening,
) {
  const excluded = typeof exclude === 'string' ? [exclude] : [...exclude];
  const left = new Set([...BOOKKEEPING, ...excluded]);
  const speakers = new Map<string, Tacotron2Speaker>();
  const skipped: string[] = [];
  let config: Tacotron2Config | undefined;
  const names = await namesIn(root);
  if (names.includes(EMBEDS_FILE) && names.includes(CONFIG_FILE)) {
    throw new RunError(`${root} is one speaker's folder. Open the folder above it, and \`exclude\` the others`);
  }
  const unknown = excluded.find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw new UsageError(`exclude: there is no speaker \`${unknown}\`; ${suggest(unknown, names)}`);
  for (const name of names) {
    const path = join(root, name);
    if (left.has(name) || !(await stat(path).catch(unreadable)).isDirectory()) continue;
    const files = await namesIn(path);
    const missing = [EMBEDS_FILE, CONFIG_FILE].find((file) => !files.includes(file));
    if (missing) {
      if (!skipIncomplete)
        throw new RunError(`${path} has no ${missing}. Finish the run that writes it, or exclude it`);
      skipped.push(name);
      continue;
    }
    const own = await load(join(path, CONFIG_FILE), decodeConfig);
    for (const [key, value] of Object.entries(config ?? wanted ?? {})) {
      const found = own[key as keyof Tacotron2Config];
      const other = config ? `${speakers.keys().next().value} has` : 'you asked for';
      if (value !== undefined && found !== value)
        throw new RunError(`${path} has ${key} ${found}, but ${other} ${value}`);
    }
    config = own;
    const clips = files
      .filter((file) => file.endsWith('.npz') && file !== EMBEDS_FILE)
      .map((file) => file.slice(0, -4));
    speakers.set(name, { name, path, clips, ...(await load(join(path, EMBEDS_FILE), decodeEmbeds)) });
  }
  const listed = names.includes(VALIDATION_FILE) ? await readFile(join(root, VALIDATION_FILE), 'utf8') : undefined;
  return { speakers, skipped, config, setAside: listed === undefined ? undefined : new Set(listed.split('\n')) };
}
