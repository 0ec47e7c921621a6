import { join } from 'node:path';
import { type Corpus, makeCorpus, packCorpus, sumPipeline } from '../support/corpus.js';
import { repoPath, tempFolder } from '../support/files.js';
import { writeFiles } from '../support/output.js';

export const MARKUP = `</td><script>document.title='ran'</script><img src=x onerror="document.title='ran'"> &amp; <!--`;

/** Two good rows and a broken one, with `text` wherever a dataset can put text. */
export function corpusSaying(text: string): Corpus {
  const corpus = makeCorpus('parquet', 1, 3);
  const known = [...corpus.values()].flat();
  for (const [i, { row }] of known.entries()) Object.assign(row, { id: `${i}${text}`, text, speaker: text });
  known[0]!.row.audio = Buffer.from('no audio');
  return corpus;
}

export async function codesPipeline(corpus: Corpus, sink: object): Promise<object> {
  const folder = writeFiles(tempFolder(), await packCorpus(corpus));
  const files = [...corpus.keys()].map((name) => join(folder, name));
  const pipeline = sumPipeline(files, sink);
  return {
    ...pipeline,
    stages: [...pipeline.stages.slice(0, 2), { [repoPath('dist/test/support/stages/codes.js')]: {} }],
  };
}
