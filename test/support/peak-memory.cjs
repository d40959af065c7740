// Loaded into each command whose memory is measured.
process.on('exit', () =>
  require('node:fs').appendFileSync(process.env.PEAK_FILE, `${process.resourceUsage().maxRSS}\n`),
);
