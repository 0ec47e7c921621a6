import { existsSync } from 'node:fs';
import { join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Context } from '../../core/context.js';
import { messageOf, OptionError, Rejection } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import { isPrivate } from '../../io/http/private-hosts.js';
import type { Resource } from '../../io/http/send.js';
import { resourceAt } from '../../io/inputs/http.js';
import { below, fetchWhole, folderOf, labelOf, type Place } from '../../io/inputs/place.js';
import { audioStem, isUrl } from '../common/audio-names.js';
import { folderAt } from '../tree/walk.js';

/** Where LJSpeech, Common Voice and their imitators keep the audio. */
const SUBFOLDERS = ['', 'wavs/', 'clips/', 'audio/', 'wav/'];
const ENDINGS = ['.wav', '.flac', '.mp3', '.ogg', '.opus', '.m4a', '.WAV', ''];
const isWeb = (text: string) => /^https?:\/\//i.test(text);

export interface AudioFile {
  bytes: Uint8Array;
  path: string;
}

export function rootsOf(
  given: string | string[] | null | undefined,
  headers: Record<string, string>,
): Promise<Place[]> {
  const rootAt = (root: string) => {
    if (isWeb(root)) return resourceAt(root.replace(/\/*(?=\?|$)/, '/'), headers);
    if (isUrl(root)) throw new OptionError('takes folders on disk and http(s) URLs', ['audioRoot']);
    return folderAt(root, 'audioRoot');
  };
  return Promise.all([given || []].flat().map(rootAt));
}

/** Finds the audio that the rows of one manifest name. */
export class AudioFinder {
  private readonly roots: Place[];
  private readonly folders: [root: Place, subfolder: string][];
  /** A server is asked first for the form of name that it had last time. */
  private lucky = '';

  constructor(
    private readonly manifest: Place,
    roots: Place[],
  ) {
    this.roots = [...roots, folderOf(manifest)];
    const all = this.roots.flatMap((root) => SUBFOLDERS.map((subfolder): [Place, string] => [root, subfolder]));
    this.folders = all.filter(([root, subfolder]) => typeof root !== 'string' || existsSync(join(root, subfolder)));
  }

  async fetch(reference: string, context: Context): Promise<AudioFile> {
    let fault: string | undefined;
    for (const [place, form] of isUrl(reference) ? [[this.atUrl(reference), ''] as const] : this.guesses(reference)) {
      const bytes = await fetchWhole(place, LIMITS.entryBytes, context);
      if (typeof bytes !== 'string') {
        if (typeof place !== 'string') this.lucky = form;
        return { bytes, path: labelOf(place) };
      }
      if (bytes !== 'does not exist' || isUrl(reference)) fault ??= `${labelOf(place)} ${bytes}`;
    }
    const roots = this.roots.map(labelOf).join(' or ');
    throw new Rejection('missing_audio', fault ?? `${reference} is not in ${roots}. \`audioRoot\` names other places`);
  }

  /** Where the audio of a rejected row should have been. */
  expected(reference: string): string {
    if (isUrl(reference)) return reference.replace(/\/\/[^/?]*@/, '//').replace(/\?.*/s, '');
    return labelOf(below(this.roots[0]!, audioStem(reference) ? reference : `${reference}.wav`));
  }

  private atUrl(text: string): Place {
    try {
      if (/^file:/i.test(text) && typeof this.manifest === 'string') return fileURLToPath(text);
      if (!isWeb(text)) throw new Error(`${this.expected(text)} cannot be read. Use a path or an http(s) URL`);
      const resource = resourceAt(text, {});
      // Only the servers that the user named get the credentials.
      const own = this.roots.find(
        (root): root is Resource => typeof root !== 'string' && root.url.origin === resource.url.origin,
      );
      const admit = typeof this.manifest === 'string' ? undefined : (url: URL) => this.admit(url);
      return { ...resource, admit, credentials: { ...own?.credentials, ...resource.credentials } };
    } catch (error) {
      throw new Rejection('missing_audio', messageOf(error));
    }
  }

  /** A manifest from a server must not have the user's own network read into the output. */
  private async admit(url: URL): Promise<void> {
    const named = this.roots.some((root) => typeof root !== 'string' && root.url.hostname === url.hostname);
    if (named || !(await isPrivate(url))) return;
    throw new Rejection(
      'missing_audio',
      `${url.host} is a private address, and the manifest is from another host. Add ${url.origin} to \`audioRoot\` to allow it`,
    );
  }

  private *guesses(reference: string): Generator<[place: Place, form: string]> {
    const slashed = reference.replaceAll('\\', '/');
    const spellings = new Set([reference, slashed, slashed.normalize('NFC'), slashed.normalize('NFD')]);
    // Where the list was typed, `a.wav` may have opened `a.WAV`.
    const stem = audioStem(slashed);
    const given = slashed.slice(stem?.length);
    if (stem) spellings.add(stem + given.toLowerCase()).add(stem + given.toUpperCase());
    const forms = (stem ? ['', '.wav'] : ENDINGS).flatMap((ending) =>
      this.folders.map(([root, subfolder], index) => ({ root, subfolder, ending, form: `${index}${ending}` })),
    );
    forms.sort((a, b) => Number(b.form === this.lucky) - Number(a.form === this.lucky));
    for (const name of spellings) {
      for (const { root, subfolder, ending, form } of forms) {
        if (subfolder && name.startsWith('/')) continue;
        const place = below(root, subfolder + name + ending);
        // A manifest from a server reaches only those files on disk that are below a root.
        const outside = typeof place === 'string' && !place.startsWith(join(root as string, sep));
        if (!outside || typeof this.manifest === 'string') yield [place, form];
      }
    }
  }
}
