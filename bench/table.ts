import type { PeerRun, Run } from './bench.js';

export const table = (head: string[], rows: string[][]): string =>
  [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');

export const sizeOf = ({ written, audioSeconds }: Run): string =>
  `${written} clips, ${(audioSeconds / 60).toFixed(1)} min`;

/** wavemill beside its peers. `agreement` says how far a peer's rows are the same as ours. */
export function comparison<Row>(
  ours: Run,
  peers: PeerRun<Row>[],
  agreement: (rows: Record<string, Row>) => string,
): string {
  const speed = (seconds: number) => [`${seconds.toFixed(1)} s`, `${(ours.audioSeconds / seconds).toFixed(1)}x`];
  const lead = (seconds: number) => `${(seconds / ours.seconds).toFixed(2)}x`;
  const head = [
    '',
    'Whole command',
    'Times real time',
    "wavemill's lead",
    "Lead over the peer's loop alone",
    'Same result',
  ];
  const rows = peers.map(({ name, seconds, loopSeconds, rows }) => [
    name,
    ...speed(seconds),
    lead(seconds),
    lead(loopSeconds),
    agreement(rows),
  ]);
  return `${sizeOf(ours)}\n\n${table(head, [['wavemill', ...speed(ours.seconds), '', '', ''], ...rows])}`;
}

/** Memory, and how busy the workers were that ran `stage`: from the first row read, and once they had loaded it. */
export function footprint({ peakBytes, stages = [] }: Run, stage: string): string {
  const { place, starved, blocked } = stages.find((load) => load.stage === stage)!;
  const busy = stages.reduce((sum, load) => sum + (load.place === place ? load.busy : 0), 0);
  const [overall, loaded] = [busy, busy / (busy + starved + blocked)].map((share) => `${(100 * share).toFixed(1)}%`);
  const memory = peakBytes > 0 ? `${Math.round(peakBytes / 1e6)} MB in all processes` : 'not measured on this system';
  return `wavemill's peak memory: ${memory}. Its encoder workers were busy ${loaded} of the time once loaded, and ${overall} with loading.`;
}

/** Codes by clip id, indexed [codebook][time]. A frame is one code of the first codebook, with all that it spans. */
export function sameFrames(ours: Record<string, number[][]>, theirs: Record<string, number[][]>): string {
  let [differing, frames] = [0, 0];
  for (const [id, expected] of Object.entries(theirs)) {
    const actual = ours[id];
    const { length } = expected[0]!;
    if (actual?.[0]?.length !== length) throw new Error(`${id} is missing or has another frame count`);
    const faults = expected.flatMap((row, level) =>
      row.flatMap((code, at) => (code === actual[level]![at] ? [] : Math.floor((at * length) / row.length))),
    );
    frames += length;
    differing += new Set(faults).size;
  }
  return `${frames - differing} of ${frames} frames (${(100 - (100 * differing) / frames).toFixed(3)}%)`;
}
