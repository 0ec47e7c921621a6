import { printable } from '../io/terminal.js';

/** Markup that is ours. Anything else that goes into a page is text. */
export class Html {
  constructor(readonly markup: string) {}
}

export type Content = Html | string | number | false | undefined | Content[];

function render(content: Content): string {
  if (content instanceof Html) return content.markup;
  if (Array.isArray(content)) return content.map(render).join('');
  if (content === false || content === undefined) return '';
  return printable(String(content)).replaceAll(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export const html = (pieces: TemplateStringsArray, ...values: Content[]): Html =>
  new Html(pieces.map((piece, i) => piece + render(values[i])).join(''));
