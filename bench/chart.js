'use strict';
// Draws the ratios in the JSON files of cellwise_bench, one panel a file.
//
//   node bench/chart.js build/bench-cuda.json build/bench-cpu.json > docs/performance.svg

const fs = require('node:fs');

/** @typedef {{name: string, seconds: number}} Timing */
/** @typedef {{job: string, size: string, cellwise: Timing, peers: Timing[]}} Row */

const [PANEL, LABELS, ROW, TOP, PER_DOUBLING] = [490, 235, 18, 44, 52];

/** Bars start from half the peer's speed. @param {number} ratio */
const reach = (ratio) => LABELS + PER_DOUBLING * Math.min(Math.max(Math.log2(ratio) + 1, 0), 4);

/** @param {string} file @param {number} index */
function panel(file, index) {
  /** @type {{device: string, rows: Row[]}} */
  const { device, rows } = JSON.parse(fs.readFileSync(file, 'utf8'));
  const shown = rows.filter(
    ({ job, peers }) => peers.length > 0 && !/^(wide-|gemm-(nt|t)|call)/.test(job),
  );
  const bottom = TOP + ROW * shown.length;
  const bars = shown.map(({ job, size, cellwise, peers: [peer] }, i) => {
    const [ratio, y] = [peer.seconds / cellwise.seconds, TOP + ROW * i];
    return `<text x="${LABELS - 6}" y="${y + 12}" text-anchor="end">${job} ${size} / ${peer.name.split('/')[0]}</text>
<rect x="${LABELS}" y="${y + 2}" width="${(reach(ratio) - LABELS).toFixed(0)}" height="13" fill="#3b7dc4"/>
<text x="${(reach(ratio) + 4).toFixed(0)}" y="${y + 12}">${ratio.toFixed(2)}</text>`;
  });
  const svg = `<g transform="translate(${PANEL * index})">
<text x="10" y="18" font-weight="bold" font-size="13">${device}</text>
<text x="10" y="34">Speed against the best peer, on a log scale. The line is level with it.</text>
${bars.join('\n')}
<path d="M${reach(1)} ${TOP}V${bottom}" stroke="#222" opacity="0.4"/>
</g>`;
  return { svg, bottom };
}

const panels = process.argv.slice(2).map(panel);
const height = Math.max(...panels.map(({ bottom }) => bottom)) + 10;
console.log(`<svg xmlns="http://www.w3.org/2000/svg" width="${PANEL * panels.length}" height="${height}" font-family="sans-serif" font-size="10">
<rect width="100%" height="100%" fill="white"/>
${panels.map(({ svg }) => svg).join('\n')}
</svg>`);
