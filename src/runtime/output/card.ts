import { Document, isMap, parseDocument, stringify } from 'yaml';
import type { Json } from '../../core/clip.js';
import { type Counts, describeReasons } from '../../core/counts.js';
import { RunError } from '../../core/errors.js';
import type { Column, DataFile } from '../../core/sink.js';
import { redact } from '../../io/redact.js';

export const CARD_PATH = 'README.md';
/** The only split of an unfinished output, so that nothing which asks for `train` can take it for a finished one. */
export const PARTIAL_SPLIT = 'partial';
const BEGIN = '<!-- wavemill rewrites the text from here to its end mark. Write your own outside. -->';
const END = '<!-- end of wavemill text -->';

export interface Card {
  format: string;
  columns: Column[];
  /** The pipeline, as in its file. */
  definition: Json;
  /** Models and their revisions, by stage label. */
  provenance: Record<string, Record<string, string>>;
  shards: number;
  /** Only for a complete dataset. */
  result?: { counts: Counts; files: DataFile[] };
}

function feature({ name, dtype, rank }: Column): object {
  return { name, ...[{ dtype }, { list: dtype }, { list: { list: dtype } }][rank] };
}

function metadata({ format, columns, result }: Card): Record<string, object> {
  const features = columns.map(feature);
  if (!result) {
    return {
      configs: { data_files: [{ split: PARTIAL_SPLIT, path: `**/part-*.${format}` }] },
      dataset_info: { features },
    };
  }
  const splits = [...new Set(result.files.map(({ split }) => split))].map((name) => {
    const sum = (key: 'rows' | 'bytes') =>
      result.files.reduce((n, file) => n + (file.split === name ? file[key] : 0), 0);
    return { name, num_bytes: sum('bytes'), num_examples: sum('rows') };
  });
  const dataFiles = splits.map(({ name }) => ({ split: name, path: `${name}/**/part-*.${format}` }));
  return { configs: { data_files: dataFiles }, dataset_info: { features, splits } };
}

/** Strips secrets from every string, before YAML can fold or escape them out of recognition. */
function yamlBlock(value: unknown): string {
  const text = stringify(value, (_, inner) => (typeof inner === 'string' ? redact(inner) : inner), { lineWidth: 0 });
  const fence = '`'.repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return `${fence}yaml\n${text}${fence}`;
}

function status({ result, shards }: Card): string {
  if (!result) {
    return (
      `**This dataset is incomplete.** The rows written so far load as the split \`${PARTIAL_SPLIT}\`. ` +
      'Run the pipeline again to finish it.'
    );
  }
  const { counts } = result;
  const withReasons = (outcome: 'filtered' | 'rejected') =>
    counts[outcome] > 0 ? `${counts[outcome]} (${describeReasons(counts, outcome)})` : '0';
  return [
    '| Input shards | Rows read | Written | Filtered | Rejected | Hours written |',
    '|---|---|---|---|---|---|',
    `| ${shards} | ${counts.read} | ${counts.written} | ${withReasons('filtered')} | ${withReasons('rejected')} | ` +
      `${(counts.audioSeconds / 3600).toFixed(2)} |`,
  ].join('\n');
}

function section(card: Card): string {
  const models = Object.keys(card.provenance).length > 0 ? ['Models:', yamlBlock(card.provenance)] : [];
  return [BEGIN, '## Made with wavemill', status(card), ...models, 'Pipeline:', yamlBlock(card.definition), END].join(
    '\n\n',
  );
}

function splitCard(text = ''): { front: string; body: string } {
  const [, front = '', body = ''] = /^(?:\s*---[ \t]*\r?\n(.*?)(?<=\n)---[ \t]*(?:\r?\n|$))?(.*)$/s.exec(text)!;
  return { front, body };
}

/** Whether a card declares the splits of a complete dataset. */
export function isPublished(text: string | undefined): boolean {
  return parseDocument(splitCard(text).front).hasIn(['dataset_info', 0, 'splits']);
}

/** Writes our part of the dataset card into `existing`, and keeps the user's own text, metadata and other configs. */
export function renderCard(existing: string | undefined, card: Card): string {
  const { front, body } = splitCard(existing);
  const parsed = parseDocument(front);
  const document: Document = parsed.contents === null ? new Document({}) : parsed;
  if (parsed.errors.length > 0 || !isMap(document.contents)) {
    throw new RunError(`The metadata block of the output's ${CARD_PATH} is not a YAML map. Mend it and run again`);
  }
  for (const [key, ours] of Object.entries(metadata(card))) {
    const others = [document.toJS()[key] ?? []]
      .flat()
      .filter((entry) => (entry?.config_name ?? 'default') !== 'default');
    document.set(key, [{ config_name: 'default', ...ours }, ...others]);
  }

  const [begin, end] = [body.indexOf(BEGIN), body.lastIndexOf(END)];
  const text =
    begin >= 0 && end > begin
      ? body.slice(0, begin) + section(card) + body.slice(end + END.length)
      : `${body.trimEnd()}\n\n${section(card)}\n`;
  return `---\n${document.toString()}---\n${text}`;
}
