import { redact } from './redact.js';

/** Without secrets, and without control characters, with which a dataset's text could drive the terminal. */
export const printable = (text: string): string => redact(text).replaceAll(/(?![\n\t])\p{Cc}/gu, '\ufffd');

export const log = (text: string): void => void process.stderr.write(`${printable(text)}\n`);
