import { Rejection } from '../../core/errors.js';
import { isMap } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import type { TarMember } from '../../formats/tar.js';
import { tooLarge } from '../../io/local-file.js';
import { AUDIO_ENDINGS, audioStem } from '../common/audio-names.js';
import {
  clipOf,
  givenNames,
  idOf,
  namesFor,
  type Row,
  rejected,
  type Selection,
  type Verdict,
} from '../common/fields.js';
import { lookUp } from '../common/look-up.js';
import { decodeText, type ParsedJson, parseJson } from '../common/metadata.js';

const MACOS_SIDECAR = /(^|\/)(\._[^/]*$|__MACOSX\/)/;
/** What tools put between a clip's name and its ending: `a.wav.txt` and `a.meta.json` go with `a.wav`. */
const INFIX = new RegExp(String.raw`\.(${[...AUDIO_ENDINGS].join('|')}|(meta|metadata|info)(?=\.json$))\.(json|txt)$`);
const PAPERWORK = /(^|\/)(readme|licen[cs]e|notice|copying|changelog|citation|dataset_infos?|metadata)$/i;

/** A tar member that belongs to a sample. */
export interface Part extends TarMember {
  /** What the parts of one sample share: the name without its ending. */
  key: string;
  /** In lower case. */
  ending: string;
  /** `audio` for any audio, otherwise the ending without an infix. */
  kind: string;
}

export type Load = (part: Part) => Promise<Uint8Array>;

export const limitOf = (part: Part): number => (part.kind === 'audio' ? LIMITS.entryBytes : LIMITS.jsonBytes);

/** Why a part's content is not read. */
function faultOf(part: Part): Rejection | undefined {
  if (part.size <= limitOf(part)) return undefined;
  return tooLarge(part.name, part.size, limitOf(part));
}

export const isReadable = (part: Part): boolean => part.type === 'file' && faultOf(part) === undefined;

/** A lone file that is no row: a README or the like, or a symbolic link that is just another name. */
export function isStray([part, ...others]: Part[]): boolean {
  return others.length === 0 && (part!.type === 'symlink' || (part!.kind !== 'audio' && PAPERWORK.test(part!.key)));
}

/** What the files in a tar mean, given the fields that the pipeline reads. */
export class SampleFormat {
  /** Any name that the user gave may be a file's ending as well as a field of the JSON. Longest first. */
  private readonly givenEndings: string[];

  constructor(
    private readonly shard: string,
    private readonly selection: Selection,
  ) {
    this.givenEndings = givenNames(selection)
      // A field of a JSON file, as in `labels.json.text`.
      .map((name) => name.toLowerCase().replace(/(?<=\.json)\..*/, ''))
      .sort((a, b) => b.length - a.length);
  }

  /** Undefined for a member that no row needs. */
  partOf(member: TarMember): Part | undefined {
    const path = member.name.replace(/^(\.?\/)+/, '');
    const base = path.slice(path.lastIndexOf('/') + 1).toLowerCase();
    if (!base.includes('.') || MACOS_SIDECAR.test(path)) return undefined;
    const given = this.givenEndings.find((name) => base.endsWith(`.${name}`));
    const last = base.slice(base.lastIndexOf('.') + 1);
    const ending = given ?? last;
    const { audio, text } = this.selection.fields;
    const isAudio = audio === undefined ? AUDIO_ENDINGS.has(ending) : ending === audio.toLowerCase();
    if (!isAudio && !given && ending !== 'json' && !(ending === 'txt' && text === undefined)) return undefined;
    const infix = ending === last ? INFIX.exec(base)?.[1] : undefined;
    const full = infix ? `${infix}.${ending}` : ending;
    const stem = path.slice(0, -full.length - 1);
    // Then `a.mp3.txt` still goes with `a.mp3.wav`, which was converted.
    return { ...member, key: audioStem(stem) ?? stem, ending: full, kind: isAudio ? 'audio' : ending };
  }

  /** Whether these parts have the audio, the transcript and, unless their JSON has come, every field asked for. */
  async suffices(parts: Part[], load: Load): Promise<boolean> {
    if (!parts.some((part) => part.kind === 'audio')) return false;
    const { fields, meta } = this.selection;
    try {
      const { values } = await this.rowOf(parts, load);
      if (fields.text !== null && lookUp(values, namesFor('text', fields)) === undefined) return false;
      const asked = givenNames({ fields: { ...fields, audio: undefined }, meta });
      return 'json' in values || asked.every((name) => lookUp(values, [name]) !== undefined);
    } catch (error) {
      if (error instanceof Rejection) return true;
      throw error;
    }
  }

  /** `reach` says how far the search for other parts went, as in "in the tar". */
  async verdictOf(parts: Part[], load: Load, reach: string): Promise<Verdict> {
    let id = parts[0]!.key;
    const names = () => parts.map((part) => part.name).join(', ');
    try {
      const [audio, ...rivals] = parts.filter((part) => part.kind === 'audio');
      const verdict = await this.rowOf(parts, load).then(
        (row) => clipOf(row, this.selection),
        (error) => rejected(id, error),
      );
      id = idOf(verdict);
      if (!audio) {
        const wanted = this.selection.fields.audio ?? 'audio';
        throw new Rejection('missing_audio', `${names()} has no ${wanted} file of the same name ${reach}`);
      }
      if (rivals.length > 0) {
        throw new Rejection('ambiguous', `${names()}: choose one, as in \`fields: { audio: ${audio.ending} }\``);
      }
      const fault = faultOf(audio);
      if (fault) throw fault;
      if ('clip' in verdict) verdict.clip.encoded = await load(audio);
      else if (parts.length === 1) {
        verdict.drop.detail = `${audio.name} has no metadata file of the same name ${reach}: ${verdict.drop.detail}`;
      }
      return verdict;
    } catch (error) {
      return rejected(id, error);
    }
  }

  private async rowOf(parts: Part[], load: Load): Promise<Row> {
    const key = parts[0]!.key;
    const files: Record<string, unknown> = { __key__: key };
    const documents: [name: string, json: ParsedJson][] = [];
    for (const part of parts) {
      if (part.kind === 'audio') continue;
      const fault = faultOf(part);
      if (fault) throw fault;
      const text = decodeText(await load(part), part.name);
      const given = givenNames(this.selection).find((name) => `${name.toLowerCase()}.`.startsWith(`${part.kind}.`));
      const name = (part.kind !== 'json' && given?.slice(0, part.kind.length)) || part.kind;
      if (!/(^|\.)json$/.test(part.kind) || (part.kind !== 'json' && given === name)) {
        files[name] = text;
        continue;
      }
      const json = parseJson(text, part.name);
      if (!isMap(json.value)) throw new Rejection('bad_metadata', `${part.name} does not hold a JSON object`);
      documents.push([name, json]);
    }
    function merged(read: (json: ParsedJson) => unknown): Record<string, unknown> {
      const values = { ...files };
      for (const [name, json] of documents) values[name] = { ...(read(json) as object), ...(values[name] as object) };
      return values;
    }
    const values = merged(({ value }) => value);
    return {
      shard: this.shard,
      key,
      values,
      names: () => [
        ...Object.keys(values.json ?? {}),
        ...parts.flatMap((part) => (part.kind === 'json' ? [] : part.ending)),
      ],
      spelled: () => merged(({ spelled }) => spelled()),
    };
  }
}
