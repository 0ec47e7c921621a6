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

function withoutSecrets(url: string): string {
  // Quotes and brackets are legal inside a query, so only those at its very end are taken for the text around it.
  let end = url.length;
  while (`'.,:;)]}>\\`.includes(url.charAt(end - 1))) end--;
  const bare = url
    .slice(0, end)
    .replace(/^(\w+:\/\/)[^/]*@/, '$1')
    .replace(/\?.*/, '');
  return bare + url.slice(end);
}

/** Strips the credentials and queries of URLs, Hub tokens, and the header values in use from any text. */
export function redact(text: string): string {
  let clean = text
    .replace(/https?:\/\/[^\s"]+/gi, withoutSecrets)
    .replace(/\bhf_(oauth_[\w.-]{20,}|[A-Za-z0-9]{30,})/g, MASK);
  for (const secret of secrets) clean = clean.replaceAll(secret, MASK);
  return clean;
}
