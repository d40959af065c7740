import { defineCommand } from '../cli/command.js';
import { emitOptions, runReader } from '../cli/reader.js';
import { requireServerAddress } from '../connectors/ae/connect.js';
import { TableDrop } from '../connectors/ae/maintenance/drop.js';
import { openListing } from '../connectors/ae/maintenance/listings.js';
import { openMaintenanceTarget } from '../connectors/ae/maintenance/open.js';
import { isDropAction, maintenanceOptions, parseRequest } from '../connectors/ae/maintenance/options.js';
import { sessionOptions } from '../connectors/ae/options.js';

export default defineCommand({
  name: 'ae-table',
  summary: 'list, describe and drop AE custom tables and their partitions',
  operands: { usage: 'ACTION [TABLE [VALUE…]]', min: 1 },
  examples: [
    'ae-table list | stream-write',
    'ae-table describe users | stream-write --format table',
    'ae-table partitions users --plain | jq -r .partition',
    "ae-table drop-partition users --before '@[{yyyyMMdd}-{30day}]'",
    'ae-table drop-partition users 20270101 20270102 --allow-missing',
    'ae-table drop users --dry-run',
  ],
  options: { ...maintenanceOptions, plain: emitOptions.plain, ...sessionOptions },
  emitsRecords: true,
  omitsRecords: ([action]) => isDropAction(action),
  async run(values, context) {
    const request = parseRequest(context.operands, values);
    const target = await openMaintenanceTarget(requireServerAddress(values), values, context);
    if (request.action !== 'drop' && request.action !== 'drop-partition') {
      const emitValues = { plain: values.plain, maxErrors: undefined, rejects: undefined, summary: undefined };
      return runReader(emitValues, context, () => openListing(target, request));
    }
    const drop = new TableDrop(target, request, {
      appid: values.appid,
      allowMissing: values.allowMissing,
      leaseSeconds: values.lease,
      waitSeconds: values.wait,
      signal: context.signal,
      warn: context.warn,
      onWait: () => context.progress.waitFor('a load of the table'),
      onCommit: context.ignoreSignals,
    });
    if (values.dryRun) for (const subject of await drop.plan()) await context.write(`would drop ${subject}\n`);
    else for (const subject of await drop.run()) context.warn(`dropped ${subject}`);
  },
});
