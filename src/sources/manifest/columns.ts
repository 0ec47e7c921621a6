import { RunError } from '../../core/errors.js';
import type { Dialect } from '../../formats/delimited.js';
import { listNames, namesFor, ROLES } from '../common/fields.js';
import type { ManifestOptions } from '../manifest.js';
import { isNumbered, type Namer, USUAL } from './names.js';

export interface Table {
  dialect: Dialect;
  /** What the pipeline calls each column. */
  names: string[];
  /** The cells of the header row, where there is one. */
  header?: string[];
  /** How many cells a row has, with those of the unnamed columns at its end. */
  span: number;
  /** Only the first column is in use, so a row may have any number of others. */
  loose?: boolean;
}

interface Sample {
  rows: string[][];
  width: number;
}

function guessNames(file: string, { rows, width }: Sample, { fields }: ManifestOptions): string[] {
  const numbers = Array.from({ length: width }, (_, index) => String(index + 1));
  if (isNumbered(fields)) return numbers;
  if (fields.text === null || width === 1) return ['audio', ...numbers.slice(1)];
  if (width === 2) return ['audio', 'text'];
  // LJSpeech has each transcript twice, the second time with its numbers spelled out.
  const alike = ([, raw = '', text = '']: string[]) =>
    raw === text || (raw.length > 12 && raw.slice(0, 8) === text.slice(0, 8));
  const full = rows.filter((cells) => cells[1] && cells[2]);
  if (width === 3 && 2 * full.filter(alike).length >= Math.max(1, full.length)) return ['audio', 'raw_text', 'text'];
  const example = rows.find((cells) => cells.length === width) ?? [];
  throw new RunError(
    `${file} has ${width} columns and no header that says which is which. A row has: ${listNames(example)}. ` +
      'Name them, as in `header: [audio, speaker, text]`, or map those of a header row with `fields`',
  );
}

/** Names the columns, and makes sure that those in use are there, once each. */
export function columnsOf(
  file: string,
  dialect: Dialect,
  found: ({ header: string[] } | Sample) & { span: number },
  options: ManifestOptions,
  namer: Namer,
): Table {
  const { fields } = options;
  const header = 'header' in found ? found.header : undefined;
  const listed = header ?? (Array.isArray(options.header) ? options.header : undefined);
  const written = (listed ?? guessNames(file, found as Sample, options)).map((name) => name.trim());
  while (written.at(-1) === '') written.pop();
  const names = written.map((name) => {
    const ours = namer(name);
    return ours === undefined || written.includes(ours) ? name : ours;
  });
  // A list of ids names its files by them.
  const wanted = (role: (typeof ROLES)[number]) => [
    ...namesFor(role, fields, USUAL),
    ...(role === 'audio' && !fields.audio ? [...namesFor('id', fields, USUAL), '1'] : []),
  ];

  const has = listed ? `Its columns are: ${listNames(written)}` : `It has no header, and ${names.length} column(s)`;
  for (const role of [...ROLES, 'offset', 'end'] as const) {
    const candidates = role === 'offset' || role === 'end' ? [fields[role] ?? ''] : wanted(role);
    const name = candidates.find((each) => each && names.includes(each));
    if (name && names.indexOf(name) !== names.lastIndexOf(name)) {
      throw new RunError(`${file} has several columns named ${name}. Rename or remove all but one`);
    }
    if (name || fields[role] === null || !(fields[role] || role === 'audio' || role === 'text')) continue;
    const none = role === 'text' ? ', or set `fields: { text: null }` if there is none' : '';
    throw new RunError(
      `${file} has no column ${fields[role] ? `named ${fields[role]}` : `for the ${role}`}. ${has}. ` +
        `Name it with \`fields: { ${role}: NAME }\`${none}`,
    );
  }
  const loose = !listed && names[0] === 'audio' && fields.text === null;
  const span = Math.max(found.span, header?.length ?? names.length);
  return { dialect: { ...dialect, width: names.length }, names, header, span, loose };
}
