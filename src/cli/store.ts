import type { Store } from '../core/store.js';
import { folderStore } from '../io/folder-store.js';
import { hubStore, repoOf } from '../io/hub-store.js';
import { plainContext } from './output.js';

/** The output in a folder, or at `hf://datasets/owner/name`. */
export function storeAt(location: string): Store {
  const repo = repoOf(location);
  return repo ? hubStore({ repo, private: true }, plainContext) : folderStore(location, plainContext);
}
