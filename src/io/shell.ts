/** One word for a POSIX shell, which takes it as it stands. */
export const shellWord = (text: string): string =>
  /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;

export const shellLine = (words: string[]): string => words.map(shellWord).join(' ');
