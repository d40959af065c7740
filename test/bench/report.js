/** A negative width aligns to the left. */
const COLUMN_WIDTHS = [-54, -28, 7, 7, 7, 6, 4, 4];
const MAX_ERROR_LENGTH = 1000;

function printRow(...cells) {
  const pad = (cell, width = 0) => (width < 0 ? cell.padEnd(-width) : cell.padStart(width));
  const line = cells.map((cell, index) => pad(String(cell), COLUMN_WIDTHS[index])).join(' ');
  console.log(line.trimEnd());
}

export function printHeading() {
  printRow('path', 'peer', 'ours s', 'peer s', 'ratio', 'target', 'MiB', 'runs');
}

export function printResult({ name, peerName, target, error, ourSeconds, peerSeconds, megabytes, runCount }) {
  if (error) {
    printRow(name, peerName, 'FAILED');
    console.error(error.message.slice(-MAX_ERROR_LENGTH));
    return;
  }
  const ratio = ourSeconds / peerSeconds;
  const figures = [ourSeconds.toFixed(2), peerSeconds.toFixed(2), ratio.toPrecision(3), target ?? ''];
  printRow(name, peerName, ...figures, megabytes.toFixed(0), runCount, ratio > target ? 'missed' : '');
}
