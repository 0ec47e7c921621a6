// The text of the progress display.

import { formatCount, formatSeconds } from '../../core/format.js';
import type { Bottleneck, Load } from '../../runtime/metrics/line.js';
import type { Snapshot } from '../../runtime/metrics/progress.js';

const WIDEST_LABEL = 20;

const percent = (share: number) => `${Math.round(share * 100)}%`;
const bar = (share: number, width: number) => '█'.repeat(Math.round(share * width)).padEnd(width, '░');
export const formatSpeed = (times: number) => `${times < 10 ? times.toFixed(1) : formatCount(times)}x real time`;

export const describeBottleneck = ({ stage, advice }: Bottleneck): string => `Bottleneck: ${stage}. ${advice}`;

function pace({ counts, timesRealTime, secondsLeft }: Snapshot): string[] {
  return [
    `${formatSeconds(counts.audioSeconds)} of audio`,
    formatSpeed(timesRealTime),
    ...(secondsLeft === undefined ? [] : [`${formatSeconds(secondsLeft)} left`]),
  ];
}

function tally({ counts, shards }: Snapshot): string[] {
  return [
    `${shards.done}/${shards.total} shards${shards.failed > 0 ? ` (${shards.failed} failed)` : ''}`,
    ...(['written', 'filtered', 'rejected'] as const)
      .filter((outcome) => outcome === 'written' || counts[outcome] > 0)
      .map((outcome) => `${formatCount(counts[outcome])} ${outcome}`),
  ];
}

const done = ({ fraction }: Snapshot) => `${Math.floor(fraction * 100)}%`;

export function progressLine(snapshot: Snapshot, load?: Load): string {
  const line = [done(snapshot), ...tally(snapshot), ...pace(snapshot)].join(', ');
  return load?.bottleneck ? `${line}. ${describeBottleneck(load.bottleneck)}` : line;
}

/** Joins the pieces into as few lines as fit. */
function fold(pieces: string[], gap: string, width: number): string[] {
  const lines: string[] = [];
  for (const piece of pieces) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + gap.length + piece.length <= width) lines[lines.length - 1] += gap + piece;
    else lines.push(piece);
  }
  return lines;
}

function stageTable({ stages }: Load, width: number): string[] {
  const labelWidth = Math.min(WIDEST_LABEL, Math.max(...stages.map(({ stage }) => stage.length)));
  const barWidth = width < 60 ? 6 : 12;
  const rows = stages.map(({ stage, place, busy, starved, blocked }) => [
    stage.slice(0, labelWidth).padEnd(labelWidth),
    `${bar(busy, barWidth)} ${percent(busy).padStart(4)}`,
    percent(starved).padStart(7),
    percent(blocked).padStart(7),
    place,
  ]);
  const table = [[''.padEnd(labelWidth), 'busy'.padStart(barWidth + 5), 'starved', 'blocked', ''], ...rows];
  const fitting = (cells: string[]) => fold(cells, '  ', width)[0]!.trimEnd();
  return table.map(fitting);
}

/** At most `height` lines of at most `width` characters. The table of stages is the first thing to go. */
export function progressFrame(snapshot: Snapshot, load: Load | undefined, width: number, height: number): string[] {
  const head = [
    ...fold([`${bar(snapshot.fraction, width < 60 ? 10 : 20)} ${done(snapshot)}`, ...pace(snapshot)], '  ', width),
    ...fold(tally(snapshot), '  ', width),
  ];
  const verdict = load?.bottleneck ? describeBottleneck(load.bottleneck) : 'Starting the workers';
  const foot = fold(verdict.split(' '), ' ', width);
  const table = load ? ['', ...stageTable(load, width), ''] : [];
  const fits = head.length + table.length + foot.length <= height;
  return [...head, ...(fits ? table : []), ...foot].slice(0, Math.max(1, height)).map((line) => line.slice(0, width));
}
