import { lookup } from 'node:dns/promises';
import { BlockList, isIPv6 } from 'node:net';

const familyOf = (address: string) => (isIPv6(address) ? 'ipv6' : 'ipv4');

/** This machine, private and shared networks, and link-local addresses. IPv4 ranges also hold for their IPv6 form. */
const RANGES =
  '0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16 ::/127 fc00::/7 fe80::/10';

const PRIVATE = new BlockList();
for (const range of RANGES.split(' ')) {
  const [address = '', prefix] = range.split('/');
  PRIVATE.addSubnet(address, Number(prefix), familyOf(address));
}

/** Whether a URL leads to this machine or its network. A name that only a proxy can resolve does not. */
export async function isPrivate({ hostname }: URL): Promise<boolean> {
  const found = await lookup(hostname.replace(/^\[|\]$/g, ''), { all: true }).catch(() => []);
  return found.some(({ address }) => PRIVATE.check(address, familyOf(address)));
}
