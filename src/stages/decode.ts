import { z } from 'zod';
import { OptionError, Rejection } from '../core/errors.js';
import { decodeSeconds } from '../core/limits.js';
import { channelIndex } from '../core/options.js';
import { defineStage } from '../core/stage.js';

export default defineStage({
  name: 'decode',
  description:
    'Decodes mp3, FLAC, WAV, Ogg Vorbis and Opus to mono, at the rate of the file; with ffmpeg, also m4a and webm.',
  options: z.strictObject({
    channel: channelIndex
      .or(z.literal(false).transform(() => undefined))
      .optional()
      .describe('The one channel to keep, from 0. By default, or with false, all channels are averaged.'),
  }),
  module: import.meta.url,
  runs: 'cpu',
  audioOnly: true,
  timeout: (clip) => decodeSeconds(clip.encoded?.length ?? 0),
  plan(_options, input) {
    if (input.audio === 'decoded') throw new OptionError('the audio is decoded already; remove this stage');
    return { ...input, audio: 'decoded' };
  },
  async open({ channel }) {
    const { decodeAudio } = await import('../audio/decode.js');
    return {
      async each(clip) {
        if (!clip.encoded) throw new Rejection('missing_audio', 'the row has no audio file');
        clip.audio = await decodeAudio(clip.encoded, channel);
        clip.duration = clip.audio.samples.length / clip.audio.rate;
        delete clip.encoded;
      },
    };
  },
});
