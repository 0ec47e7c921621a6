import type { Audio } from '../../core/clip.js';
import { hasText, undecodable } from './bytes.js';
import { checkFinite, checkLimits, Mono } from './mono.js';
import { type Packet, type Page, packetsOf, readStreams } from './ogg-pages.js';

/** A codec that has read its stream's headers. */
export interface PacketDecoder {
  rate: number;
  channels: number;
  /** Granule positions per decoded sample. */
  granuleStep: number;
  /** Granule positions at the start that are the codec's warm-up. */
  preSkip: number;
  /** Returns the packet's sample count. Its samples can be had from `plane` until the next call. */
  decode(packet: Buffer): number;
  plane(channel: number): Float32Array;
}

/** Takes the header packets from `nextHeader`, and lends a decoder to `use`. */
export type OggCodec = (nextHeader: () => Buffer, use: (decoder: PacketDecoder) => Audio) => Promise<Audio>;

const CODECS: [magic: string, load: () => Promise<OggCodec>][] = [
  ['\x01vorbis', async () => (await import('./vorbis.js')).withVorbis],
  ['OpusHead', async () => (await import('./opus.js')).withOpus],
];

function decodePackets(
  decoder: PacketDecoder,
  packets: Iterator<Packet, undefined>,
  lastGranule: number,
  open: (length: number, skip: number) => Mono,
): Audio {
  const { channels, granuleStep, preSkip } = decoder;
  // Positions need not start at zero, so the length is known only once the first page has been decoded.
  const held: Float32Array[][] = [];
  let decoded = 0;
  let packet: Packet | undefined;
  do {
    packet = packets.next().value;
    const count = packet ? decoder.decode(packet.data) : 0;
    if (count > 0) held.push(Array.from({ length: channels }, (_, index) => decoder.plane(index).slice(0, count)));
    decoded += count * granuleStep;
  } while (packet && (packet.granule === undefined || decoded === 0));

  // A page that claims less than it holds is to be cut: at its end if it is the last, otherwise at its start.
  const offset = packet ? packet.granule! - decoded : lastGranule;
  const origin = packet?.onLastPage ? Math.max(0, offset) : offset;
  const skip = preSkip + Math.max(0, -origin);
  const mono = open(Math.floor((lastGranule - origin - skip) / granuleStep), Math.floor(skip / granuleStep));
  for (const planes of held) mono.write(planes[0]!.length, (index) => planes[index]!);
  for (packet = packets.next().value; packet; packet = packets.next().value) {
    mono.write(decoder.decode(packet.data), decoder.plane);
  }
  // No page is missing or damaged, but recorders and remuxers let positions run ahead of the samples.
  return mono.delivered();
}

/** Decodes one logical stream, which follows `before` samples of others. */
function decodeStream(codec: OggCodec, pages: Page[], channel: number | undefined, before: number): Promise<Audio> {
  const packets = packetsOf(pages);
  const lastGranule = pages.findLast((page) => page.granule >= 0)?.granule ?? 0;
  const nextHeader = () => {
    const packet = packets.next().value;
    if (!packet) throw undecodable('the Ogg stream lacks a header');
    return packet.data;
  };
  return codec(nextHeader, (decoder) =>
    decodePackets(decoder, packets, lastGranule, (length, skip) => {
      const { rate, channels } = decoder;
      checkLimits({ rate, channels, length: before + length });
      return new Mono({ rate, channels, length }, channel, skip);
    }),
  );
}

/** Decodes Vorbis or Opus. Streams that follow one another are joined; of simultaneous ones, the first is taken. */
export async function decodeOgg(bytes: Buffer, channel: number | undefined): Promise<Audio> {
  const parts: Audio[] = [];
  let length = 0;
  let reached = 0;
  for (const { pages, start, end } of readStreams(bytes)) {
    const load = CODECS.find(([magic]) => hasText(pages[0]!.body, 0, magic))?.[1];
    if (!load || start < reached) continue;
    const part = await decodeStream(await load(), pages, channel, length);
    if (parts[0] && part.rate !== parts[0].rate) throw undecodable(`the Ogg file changes its rate at byte ${start}`);
    checkFinite(part);
    parts.push(part);
    length += part.samples.length;
    reached = end;
  }
  if (!parts[0]) throw undecodable('the Ogg file holds neither Vorbis nor Opus; convert it to FLAC');
  if (parts.length === 1) return parts[0];

  const samples = new Float32Array(length);
  let at = 0;
  for (const part of parts) {
    samples.set(part.samples, at);
    at += part.samples.length;
  }
  return { samples, rate: parts[0].rate };
}
