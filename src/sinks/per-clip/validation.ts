import { type Collection, VALIDATION_FILE } from '../../core/clip-format.js';
import { counted } from '../../core/format.js';

/** For a layout that has no splits of its own: lists the files of the clips that are set aside, if there are any. */
export async function listValidation(collection: Collection<unknown>, ending: string): Promise<void> {
  const lines: string[] = [];
  for await (const { stem, split } of collection.clips()) if (split !== 'train') lines.push(`${stem}${ending}\n`);
  if (lines.length === 0) return;
  await collection.write(VALIDATION_FILE, lines.join(''));
  collection.note(`${VALIDATION_FILE} lists the ${counted(lines.length, 'clip')} to keep out of training`);
}
