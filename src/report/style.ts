import { html } from './html.js';

export const STYLE = html`<style>
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --ink: #1b2230; --soft: #5f6b7d; --line: #e3e6eb;
  --accent: #2f6fde; --good: #14753e; --warn: #a35a00; --bad: #c22f2f }
@media (prefers-color-scheme: dark) { :root { --page: #11151c; --card: #1a202a; --ink: #e6e9ef; --soft: #9aa5b5;
  --line: #2c3441; --accent: #6ea2ff; --good: #5fd08c; --warn: #f0b04f; --bad: #ff8585 } }
* { box-sizing: border-box }
body { margin: 0 auto; max-width: 1240px; padding: 24px; background: var(--page); color: var(--ink);
  font: 14px/1.45 Inter, system-ui, sans-serif; font-variant-numeric: tabular-nums }
h1 { margin: 0; font-size: 22px; overflow-wrap: anywhere }
h2 { margin: 0; font-size: 14px; overflow-wrap: anywhere }
p { margin: 2px 0 10px; color: var(--soft); font-size: 12.5px; overflow-wrap: anywhere }
small { color: var(--soft); font-size: 12px; font-weight: 400 }
code, pre { font: 12px/1.5 ui-monospace, Menlo, Consolas, monospace }
header { display: flex; flex-wrap: wrap; align-items: center; gap: 2px 12px }
header p { flex-basis: 100% }
.badge { padding: 1px 10px; border: 1px solid; border-radius: 12px; font-size: 12px; font-weight: 600 }
.good { color: var(--good) } .filtered, .warn { color: var(--warn) } .rejected { color: var(--bad) }
.caveat { margin: 4px 0 10px; padding: 8px 12px; border-left: 3px solid var(--warn); background: var(--card);
  color: var(--ink) }
.row { display: flex; flex-wrap: wrap; gap: 12px; margin: 4px 0 12px }
.row:empty { display: none }
.grid { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(350px, 100%), 1fr)) }
section { flex: 1 1 330px; min-width: 0; padding: 14px 16px; border: 1px solid var(--line); border-radius: 8px;
  background: var(--card); overflow-x: auto }
.tile { flex-basis: 150px; min-width: min-content } .tile b { display: block; font-size: 24px; white-space: nowrap }
.tile p { margin: 0 }
svg { display: block; width: 100%; max-height: 200px }
svg text { fill: var(--soft); font-size: 10px } svg path { stroke: var(--line) }
svg rect { fill: var(--accent) } svg .open { opacity: .45 }
.profile { height: 18px; min-width: 56px } .profile path { fill: var(--accent); stroke: none }
table { width: 100%; border-collapse: collapse; font-size: 13px }
th { color: var(--soft); font-size: 12px; font-weight: 500; text-align: left }
th, td { padding: 4px 12px 4px 0; vertical-align: top } th:last-child, td:last-child { padding-right: 0 }
td { border-top: 1px solid var(--line); unicode-bidi: plaintext; overflow-wrap: break-word; max-width: 640px }
td p { margin: 0 }
.number { text-align: right; white-space: nowrap } .wide { width: 36% } .name { max-width: 170px }
.list { white-space: nowrap; color: var(--soft) } .prose { min-width: 260px } .number + .prose { padding-left: 20px }
.bar { margin-top: 5px; min-width: 48px } .bar i { display: block; height: 9px; min-width: 1px; border-radius: 2px;
  background: var(--accent) }
</style>`;
