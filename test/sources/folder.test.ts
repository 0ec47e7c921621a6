import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { realpathSync, rmSync, symlinkSync, utimesSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, it } from 'node:test';
import folder from '../../src/sources/folder.js';
import instructs2s from '../../src/sources/instructs2s.js';
import librispeech from '../../src/sources/librispeech.js';
import { tempFolder } from '../support/files.js';
import { labelled, readAll, tree } from './corpus-support.js';
import { brief, clipsOf } from './support.js';

describe('folder', () => {
  it('pairs audio with its transcript, names speakers by folder and numbers their clips', async () => {
    const path = tree({
      ...labelled(
        'zoë/b.WAV',
        'zoë/a.v2.flac',
        'zoë/more/a.wav',
        'al/e\u0301.wav',
        'al/lone.wav',
        'al/._a.wav',
        'top.wav',
      ),
      'zoë/b.TXT': ' two\n',
      'zoë/a.v2.txt': '\ufeffone',
      'zoë/more/a.json': '{"text": "three", "speaker": "other"}',
      'al/\u00e9.txt': 'accent',
      'al/gone.txt': 'no audio',
      'al/README.txt': '',
      'notes/todo.txt': '',
      'top.txt': 'flat',
      'out/wavemill/run.json': '{}',
      'out/tests/a.wav': '',
    });
    const { entries } = await readAll(
      folder,
      { path, shardClips: 2 },
      { meta: ['speaker_index', 'speaker_total'], resume: true },
    );
    assert.deepEqual(entries.map(brief), [
      ['top', 'flat', 'top.wav'],
      ['al/gone', 'missing_audio'],
      ['al/lone', 'missing_text'],
      ['al/e\u0301', 'accent', 'al/e\u0301.wav'],
      ['zoë/a.v2', 'one', 'zoë/a.v2.flac'],
      ['zoë/b', ' two\n', 'zoë/b.WAV'],
      ['zoë/more/a', 'three', 'zoë/more/a.wav'],
    ]);
    assert.deepEqual(
      clipsOf(entries).map(({ speaker, meta }) => `${speaker} ${meta.speaker_index}/${meta.speaker_total}`),
      [`${basename(path)} 0/1`, 'al 1/2', 'zoë 0/3', 'zoë 1/3', 'zoë 2/3'],
    );
  });

  it('takes a glob, another ending, a folder of transcripts, or no transcripts', async () => {
    const path = tree({ ...labelled('s/a.wav', 's/a.mp3', 's/b.mp3'), 's/a.lab': 'label', 's/b.txt': 'b' });
    const read = async (options: object) => (await readAll(folder, { path, ...options })).entries.map(brief);
    assert.deepEqual(await read({ match: '*.wav', fields: { text: 'lab' } }), [['s/a', 'label', 's/a.wav']]);
    assert.deepEqual(await read({ match: 's/a.w*', transcripts: tree({ 's/a.txt': 'apart' }) }), [
      ['s/a', 'apart', 's/a.wav'],
    ]);
    assert.deepEqual(await read({ fields: { text: null } }), [
      ['s/a', 'ambiguous'],
      ['s/b', null, 's/b.mp3'],
    ]);
    await assert.rejects(read({ match: '*.ogg' }), /holds no audio files that match \*\.ogg/);
    await assert.rejects(read({ path: join(path, 'none') }), /none does not exist/);
  });

  it('follows links without resolving them, and survives loops, dead links and pipes', async () => {
    const path = tempFolder();
    symlinkSync(tree(labelled('a.wav')), join(path, 'linked'));
    symlinkSync(path, join(path, 'loop'));
    symlinkSync('nowhere', join(path, 'dead.wav'));
    execFileSync('mkfifo', [join(path, 'pipe.wav')]);
    const { entries } = await readAll(folder, { path, fields: { text: null } });
    assert.deepEqual(entries.map(brief), [
      ['dead', 'missing_audio'],
      ['pipe', 'missing_audio'],
      ['linked/a', null, 'a.wav'],
    ]);
    assert.equal(clipsOf(entries)[0]!.path, join(path, 'linked/a.wav'));
  });

  it('changes only the shards near a file that is added, edited or removed', async () => {
    const names = Array.from({ length: 300 }, (_, i) => `s${i % 3}/${i}`);
    const path = tree(labelled(...names.flatMap((name) => [`${name}.wav`, `${name}.txt`])));
    const list = async () =>
      (await readAll(folder, { path, shardClips: 10 })).shards.map((s) => `${s.name} ${s.version}`);
    let before = await list();
    assert.ok(before.length > 20 && before.length < 45, `${before.length} shards`);
    assert.deepEqual(await list(), before);
    for (const change of [
      () => tree(labelled('s0/100a.wav'), path),
      () => utimesSync(join(path, 's1/1.txt'), 5, 5),
      () => rmSync(join(path, 's2/200.wav')),
    ]) {
      change();
      const after = await list();
      const changed = after.filter((shard) => !before.includes(shard)).length;
      assert.ok(changed >= 1 && changed <= 3, `${changed} shards changed`);
      before = after;
    }
  });
});

describe('librispeech', () => {
  const path = tree({
    ...labelled(
      'dev/84/12/84-12-0001.flac',
      'dev/84/12/84-12-0000.flac',
      'dev/84/12/84-12-0003.flac',
      'train/19/5/19-5-0000.flac',
    ),
    'dev/84/12/84-12.trans.txt': "84-12-0000 GO DO YOU\r\n84-12-0001 IT'S  SO\r\n\r\n84-12-0002 LOST\r\n",
    'train/19/5/19-5.trans.txt': '19-5-0000 ONE',
    'SPEAKERS.TXT': '',
  });

  it('reads the subsets in the order given, and counts what lacks audio or text', async () => {
    const { entries } = await readAll(librispeech, { path, subsets: 'train, dev', shardClips: 2 }, { resume: true });
    assert.deepEqual(entries.map(brief), [
      ['19-5-0000', 'ONE', 'train/19/5/19-5-0000.flac'],
      ['84-12-0000', 'GO DO YOU', 'dev/84/12/84-12-0000.flac'],
      ['84-12-0001', "IT'S  SO", 'dev/84/12/84-12-0001.flac'],
      ['84-12-0002', 'missing_audio'],
      ['84-12-0003', 'missing_text'],
    ]);
    const { speaker, meta, path: file } = clipsOf(entries)[0]!;
    assert.deepEqual(
      [speaker, meta, file],
      ['19', { subset: 'train', chapter: '5' }, join(path, 'train/19/5/19-5-0000.flac')],
    );
  });

  it('reads all audio where no transcript is needed, and names a subset that is not there', async () => {
    const { entries } = await readAll(librispeech, { path, fields: { text: null } });
    assert.deepEqual(
      entries.map((entry) => brief(entry)[0]),
      ['84-12-0000', '84-12-0001', '84-12-0003', '19-5-0000'],
    );
    await assert.rejects(readAll(librispeech, { path, subsets: ['trian'] }), /has no trian; did you mean `train`/);
  });
});

describe('instructs2s', () => {
  const turns = ['1-user', '1-assistant', '2-user', '10-user', '10-assistant'].map((turn) => `d/d-${turn}`);
  const files = labelled(...turns.map((turn) => `${turn}.wav`), 'd/my answer.wav');

  it('finds the turns by name, in order, under the resolved root', async () => {
    const real = realpathSync(tree(files));
    const path = join(tempFolder(), 'link');
    symlinkSync(real, path);
    const clips = clipsOf((await readAll(instructs2s, { path })).entries);
    assert.deepEqual(
      clips.map((clip) => clip.path),
      turns.map((turn) => join(real, `${turn}.wav`)),
    );
  });

  it('reads each file of pairs.txt once, spaces and absolute paths included', async () => {
    const path = realpathSync(tree(files));
    tree({ 'pairs.txt': `\ufeffd/d-1-user.wav d/my answer.wav\r\n\r\n${path}/d/d-1-user.wav\td/gone.wav` }, path);
    assert.deepEqual((await readAll(instructs2s, { path }, { resume: true })).entries.map(brief), [
      ['d/d-1-user', null, 'd/d-1-user.wav'],
      ['d/my answer', null, 'd/my answer.wav'],
      ['d/gone', 'missing_audio'],
    ]);
  });
});
