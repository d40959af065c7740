// Preloaded into a command, to stop it at a chosen access to the embedded table `t`, or to shift its clock.
const fs = require('node:fs');

const { STOP_AT_STEP, CLOCK_OFFSET_MS = 0 } = process.env;

const { now } = Date;
Date.now = () => now() + Number(CLOCK_OFFSET_MS);

let stepCount = 0;
for (const [owner, name] of [
  [fs.promises, 'rename'],
  [fs.promises, 'rm'],
  // A query opens its data files this way.
  ...(process.argv[1].endsWith('ae-read') ? [[fs, 'openSync']] : []),
]) {
  const original = owner[name];
  owner[name] = (...args) => {
    const isStep = args.some((path) => /\/temp\/t(?:\/\$pt=|$)/.test(path));
    if (isStep && ++stepCount === Number(STOP_AT_STEP)) {
      fs.writeFileSync('stopped', '');
      process.kill(process.pid, 'SIGSTOP');
    }
    return original(...args);
  };
}
