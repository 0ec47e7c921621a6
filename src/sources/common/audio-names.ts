/** With formats that `decode` lacks, so that such a clip is rejected for its format and not as missing. */
export const AUDIO_ENDINGS = new Set(
  'wav wave flac mp3 ogg oga opus m4a mp4 aac webm mka wma aif aiff au sph amr caf w64 wv ape'.split(' '),
);

/** A file's name without its ending, if that is one of audio. */
export function audioStem(name: string): string | undefined {
  const dot = name.lastIndexOf('.');
  return dot > 0 && AUDIO_ENDINGS.has(name.slice(dot + 1).toLowerCase()) ? name.slice(0, dot) : undefined;
}

export const isUrl = (text: string): boolean => /^[a-z][a-z\d+.-]+:\/\//i.test(text);

/** Whether a manifest's cell is plainly the place of an audio file. */
export const namesAudio = (cell: string): boolean => isUrl(cell.trim()) || audioStem(cell.trim()) !== undefined;
