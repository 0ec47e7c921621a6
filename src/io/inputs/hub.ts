import { posix } from 'node:path';
import picomatch from 'picomatch';
import type { Context } from '../../core/context.js';
import { OptionError, RunError } from '../../core/errors.js';
import { concernsOneFile } from '../http/remote-file.js';
import { type HubFile, HubRepo, REPO_ID } from '../hub/repo.js';
import { checkCount, type Found } from './input-file.js';
import { expandBraces, holding, isGlob, plainGlob } from './patterns.js';

/** The Hub's own branches, `refs/convert/parquet` and `refs/pr/1`, may keep their slashes. Others write `%2F`. */
const LOCATION = /^hf:\/\/datasets\/([^/@]+\/[^/@]+)(?:@(refs\/(?:convert|pr)\/[^/]+|[^/]+))?(?:\/(.*))?$/is;

class NoMatch extends RunError {}

/** A dataset at one commit. Each of its folders is listed at most once. */
class Snapshot {
  private readonly listings = new Map<string, { files: Map<string, HubFile>; folders: string[] } | undefined>();

  constructor(
    readonly repo: HubRepo,
    readonly commit: string,
    /** A gated dataset shows its listing to anyone, so only a download tells whether it can be read. */
    public accessUnknown: boolean,
  ) {}

  /** A file that exists under the pattern's literal name wins over what the pattern would match. */
  async match(pattern: string): Promise<HubFile[]> {
    const segments = pattern.split('/').filter(Boolean);
    const path = segments.join('/');
    const firstGlob = segments.findIndex(isGlob);
    const folder = segments.slice(0, firstGlob).join('/');
    const deep = firstGlob >= 0 && (firstGlob < segments.length - 1 || path.includes('**'));
    const listing = await this.listing(folder, deep);
    const label = `${this.repo.label}/${path}`;
    if (!listing) throw new NoMatch(`${label}: the dataset has no folder ${folder}`);

    const literal = listing.files.get(path);
    if (literal) return [literal];
    if (!path || listing.folders.includes(path)) {
      throw new NoMatch(`${label} is a folder. Name the files in it, as in ${label.replace(/\/?$/, '/*.tar')}`);
    }
    const paths = [...listing.files.keys()];
    const isMatch = picomatch(plainGlob(path), { posix: true });
    const matched = paths.filter((candidate) => firstGlob >= 0 && isMatch(candidate)).sort();
    if (matched.length > 0) return matched.map((match) => listing.files.get(match)!);
    const names = [...listing.folders, ...paths].map((entry) => posix.relative(`/${folder}`, `/${entry}`));
    const why = holding(folder || 'the top folder', names);
    throw new NoMatch(`${label}: ${firstGlob >= 0 ? 'no file matches' : 'no such file'}; ${why}`);
  }

  private async listing(folder: string, deep: boolean) {
    const key = `${deep} ${folder}`;
    if (!this.listings.has(key)) {
      const listing = await this.repo.list(this.commit, folder, deep);
      this.listings.set(key, listing && { ...listing, files: new Map(listing.files.map((file) => [file.path, file])) });
    }
    return this.listings.get(key);
  }
}

/** Finds the files behind the hf:// locations of one listing. */
export class HubInputs {
  private readonly snapshots = new Map<string, Snapshot>();

  constructor(private readonly context: Context) {}

  async find(location: string): Promise<Found[]> {
    const patterns = expandBraces(location, location);
    const found: Found[] = [];
    try {
      for (const pattern of patterns) {
        for (const file of await this.match(pattern)) found.push(file);
        checkCount(found.length, location);
      }
      return found;
    } catch (error) {
      if (!(error instanceof NoMatch) || patterns[0] === location) throw error;
      // The braces may be part of a name.
      return this.match(location).catch(() => Promise.reject(error));
    }
  }

  private async match(location: string): Promise<Found[]> {
    const [, name = '', revision = 'main', pattern = ''] = LOCATION.exec(location) ?? [];
    if (!REPO_ID.test(name)) {
      throw new OptionError(`${location} is not of the form hf://datasets/owner/name[@revision]/path`, ['files']);
    }
    const snapshot = await this.snapshot(name, revision.replace(/%2f/gi, '/'));
    const { repo, commit } = snapshot;
    const files = await snapshot.match(pattern);
    if (snapshot.accessUnknown) {
      snapshot.accessUnknown = false;
      await repo
        .file(commit, files[0]!)
        .probe(this.context.signal)
        .catch((error) => concernsOneFile(error) || Promise.reject(error));
    }
    return files.map((file) => ({
      key: `${repo.label}/${file.path}@${file.oid}`,
      segments: [...name.split('/'), ...file.path.split('/')],
      open: async () => repo.file(commit, file).input(),
    }));
  }

  private async snapshot(name: string, revision: string): Promise<Snapshot> {
    const key = `${name}@${revision}`;
    if (!this.snapshots.has(key)) {
      const repo = new HubRepo('dataset', name, this.context);
      const { commit, gated } = await repo.head(revision);
      this.snapshots.set(key, new Snapshot(repo, commit, gated));
    }
    return this.snapshots.get(key)!;
  }
}
