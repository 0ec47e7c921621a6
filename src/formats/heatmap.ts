import { encode } from 'fast-png';
import type { Matrix } from '../core/clip.js';

const [WIDTH, HEIGHT, MARGIN] = [760, 360, 20];
const PLOT = { left: MARGIN, width: 640, height: HEIGHT - 2 * MARGIN };
const BAR = { left: PLOT.left + PLOT.width + MARGIN, width: 16 };
const TICKS = 5;

/** Viridis, at five even steps. */
const STOPS = [0x440154, 0x3b528b, 0x21918c, 0x5ec962, 0xfde725];
const [WHITE, BLACK] = [254, 255];
/** Three pixels by five, an octal digit to a row. */
const GLYPHS = new Map([...'0123456789.-'].map((sign, i) => [sign, i]));
const FONT = '75557 26227 71747 71717 55711 74717 74757 71111 75757 75717 00002 00700'.split(' ');

const PALETTE = Array.from({ length: WHITE }, (_, shade) => {
  const at = (shade / WHITE) * (STOPS.length - 1);
  const [low, high] = STOPS.slice(Math.floor(at));
  return [16, 8, 0].map((shift) =>
    Math.round(((low! >> shift) & 255) * (1 - (at % 1)) + ((high! >> shift) & 255) * (at % 1)),
  );
}).concat([
  [255, 255, 255],
  [0, 0, 0],
]);

/** A PNG of [frames][bands], with time running right, the first band at the bottom, and a labelled colour bar. */
export function heatmapPng({ data, width: bands }: Matrix): Uint8Array {
  let [lowest, highest] = [Infinity, -Infinity];
  for (let i = 0; i < data.length; i++) {
    lowest = Math.min(lowest, data[i]!);
    highest = Math.max(highest, data[i]!);
  }
  const pixels = new Uint8Array(WIDTH * HEIGHT).fill(WHITE);
  const gain = (WHITE - 1) / (highest - lowest || 1);
  const frames = data.length / bands;
  for (let y = 0; y < PLOT.height; y++) {
    const row = (HEIGHT - MARGIN - 1 - y) * WIDTH;
    const band = Math.floor((y * bands) / PLOT.height);
    for (let x = 0; x < PLOT.width; x++) {
      pixels[row + PLOT.left + x] = (data[Math.floor((x * frames) / PLOT.width) * bands + band]! - lowest) * gain;
    }
    pixels.fill((y * WHITE) / PLOT.height, row + BAR.left, row + BAR.left + BAR.width);
  }

  for (let tick = 0; tick < TICKS; tick++) {
    const share = tick / (TICKS - 1);
    const corner = Math.round(HEIGHT - MARGIN - 5 - share * PLOT.height) * WIDTH + BAR.left + BAR.width + 6;
    for (const [i, sign] of [...(lowest + share * (highest - lowest)).toFixed(1)].entries()) {
      const glyph = FONT[GLYPHS.get(sign) ?? 0]!;
      for (let y = 0; y < 10; y++) {
        for (let x = 0; x < 6; x++) {
          if (Number(glyph[y >> 1]) & (4 >> (x >> 1))) pixels[corner + y * WIDTH + i * 8 + x] = BLACK;
        }
      }
    }
  }
  return encode({ width: WIDTH, height: HEIGHT, data: pixels, channels: 1, palette: PALETTE });
}
