import type { Store } from '../../core/store.js';
import { folderStore } from '../../io/stores/folder.js';
import { hubStore, repoOf } from '../../io/stores/hub.js';
import { plainContext } from './output.js';

/** The output in a folder, or at `hf://datasets/owner/name`. */
export function storeAt(location: string): Store {
  const repo = repoOf(location);
  return repo ? hubStore({ repo, private: true }, plainContext) : folderStore(location, plainContext);
}
