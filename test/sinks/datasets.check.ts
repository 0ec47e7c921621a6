import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { makeCorpus } from '../support/corpus.js';
import { repoPath, tempFolder } from '../support/files.js';
import { filesIn, rowsOf } from '../support/output.js';
import { python } from '../support/python.js';
import { runHere } from '../support/run.js';
import { OUTPUT_REPO, Scenario, SINKS } from '../support/scenario.js';

const load = async (
  loader: string,
  location: string,
  env: NodeJS.ProcessEnv = { HF_HOME: tempFolder(), HF_HUB_OFFLINE: '1' },
) => JSON.parse(await python('test/sinks/load.py', [loader, location], env));

const LOADERS = {
  arrow: ['load_dataset', 'load_from_disk'],
  parquet: ['load_dataset'],
  hub: ['load_dataset', 'stream'],
};

for (const sink of SINKS) {
  test(`datasets loads the ${sink} sink's output as "partial" while unfinished, then as "train"`, async (t) => {
    const scenario = await Scenario.create({ corpus: makeCorpus('tar', 12, 30, { flaws: 0.2 }), place: 'http', sink });
    t.after(() => scenario.close());
    const location = sink === 'hub' ? OUTPUT_REPO : scenario.folder;

    await scenario.start({ partMegabytes: 0.001 }, ['--limit=40']).done;
    const trial = await load('load_dataset', location, scenario.env);
    assert.deepEqual(Object.keys(trial), ['partial']);
    assert.deepEqual(trial.partial.rows, rowsOf(scenario.output));

    await scenario.finish({ partMegabytes: 0.001 });
    for (const loader of LOADERS[sink]) {
      const loaded = await load(loader, location, scenario.env);
      assert.deepEqual(Object.keys(loaded), ['train']);
      assert.deepEqual(loaded.train.rows, rowsOf(scenario.output));
    }
  });
}

for (const sink of ['arrow', 'parquet']) {
  test(`datasets reads matrices, audio and metadata from the ${sink} sink with their types`, async () => {
    const path = join(tempFolder(), 'out');
    await runHere({
      source: { webdataset: { files: repoPath('sample/speech.tar') } },
      stages: [{ filter: { duration: { max: 2 } } }, { decode: {} }, { resample: { rate: 22050 } }, { mel: {} }],
      sink: { [sink]: { path, columns: ['id', 'mel', 'audio', 'sampling_rate', 'dnsmos', 'language'] } },
    });
    const { train } = await load('load_dataset', path);
    assert.equal(
      train.features,
      "{'id': Value('string'), 'mel': List(List(Value('float32'))), 'audio': List(Value('float32')), " +
        "'sampling_rate': Value('int32'), 'dnsmos': Value('float64'), 'language': Value('string')}",
    );
    const [{ mel, audio }] = train.rows;
    assert.deepEqual([mel.length, mel[0].length], [1 + Math.floor(audio.length / 256), 80]);
    assert.deepEqual(train.rows, rowsOf(filesIn(path)));
  });
}
