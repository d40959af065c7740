// The order of partition values for `ae-table drop-partition --before`.
import t from 'tap';
import { compareWithCutoff, parseCutoff } from '#lib/connectors/ae/maintenance/cutoff.js';

const CASES = {
  20270115: {
    before: ['20261231', '20270114'],
    notBefore: ['20270115', '20271201'],
    otherFormat: ['2027-12-31', '202612', '2026123108', '2027', '9', '01022027', '20122026', 'all', '20261231_backup'],
  },
  '2027-01-15': {
    before: ['2026-12-31', '2027-1-9'],
    notBefore: ['2027-01-15', '2027-10-1'],
    otherFormat: ['20261231', '2026/12/31', '2026-12', '31-12-2026', '2026-12-31 08:00', '0000-00-00'],
  },
  '2027-01-15 08:00': { before: ['2027-01-15 07:59'], notBefore: ['2027-01-15 10:00'] },
  cn_202702: { before: ['cn_202701'], notBefore: ['cn_202710'], otherFormat: ['202701', 'br_202701'] },
  '2027-W10': { before: ['2026-W52', '2027-W9'], notBefore: ['2027-W11'], otherFormat: ['2027-01'] },
  batch_10: { before: ['batch_9', 'batch_002'], notBefore: ['batch_10', 'batch_100'], otherFormat: ['a', '9'] },
};

t.test('partitions are compared by their numbers, and only in the format of the cutoff', async (t) => {
  for (const [text, expected] of Object.entries(CASES)) {
    const cutoff = parseCutoff(text);
    const groups = Object.groupBy(Object.values(expected).flat(), (partition) => compareWithCutoff(partition, cutoff));
    t.strictSame({ ...groups }, expected, text);
  }
});

t.test('a cutoff whose order is unknown, or that is not a date, is rejected', async (t) => {
  const texts = [
    '',
    ' ',
    'latest',
    '--',
    '31-01-2027',
    '01/31',
    '270131',
    '31012027',
    '2027011',
    '20271301',
    '2027-01-32',
    '99999999',
  ];
  for (const text of texts) t.throws(() => parseCutoff(text), { status: 2 }, JSON.stringify(text));
});
