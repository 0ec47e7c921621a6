const MASK = '***';
/** Masking anything shorter would garble ordinary words and numbers. */
const SHORTEST_SECRET = 6;

const secrets = new Set<string>();

/** Has `redact` mask a value from now on, and also the credential alone in one like `Bearer abc`. */
export function keepSecret(value: string): void {
  for (const secret of [value, value.slice(value.indexOf(' ') + 1)]) {
    if (secret.length >= SHORTEST_SECRET) secrets.add(secret);
  }
}

/** Quotes and brackets are legal inside a query, so only those at its very end are taken for the text around it. */
function closingPunctuation(query: string): string {
  let end = query.length;
  while (`'.,:;)]}>\\`.includes(query.charAt(end - 1))) end--;
  return query.slice(end);
}

const withoutSecrets = (url: string) =>
  url
    // A colon that no port follows starts a password, even one with a `/` or `?` that should have been escaped.
    .replace(/^(\w+:\/\/)[^/?:@[]*:(?!\d*(?:[/?]|$))[^@]*@/, '$1')
    .replace(/^(\w+:\/\/)[^/?]*@/, '$1')
    .replace(/\?.*/, closingPunctuation);

/** Strips the credentials and queries of URLs, Hub tokens, and the header values in use from any text. */
export function redact(text: string): string {
  let clean = text
    .replace(/https?:\/\/[^\s"]+/gi, withoutSecrets)
    // The query of a URL that has a space in its path, or is quoted without its host.
    .replace(/\?[\w.%~-]+=[^\s"]*/g, closingPunctuation)
    .replace(/\bhf_(oauth_[\w.-]{20,}|[A-Za-z0-9]{30,})/g, MASK);
  for (const secret of secrets) clean = clean.replaceAll(secret, MASK);
  return clean;
}
