/** Aligned text for people to read. */
import { outputDialectOptions } from '../delimited/writer-options.js';
import { defineWriter, type Format } from '../format.js';
import { getTextTargets } from '../text-targets.js';

export const tableFormat = {
  fileTypes: [],
  printer: defineWriter({
    names: ['table', 'vertical'],
    options: { null: outputDialectOptions.null },
    async create(options, { formatName, isStored, terminalWidth }) {
      const formatRows =
        formatName === 'table'
          ? (await import('./table.js')).formatTable
          : (await import('./vertical.js')).formatVertically;
      const settings = { nullText: options.null ?? 'null', terminalWidth: isStored ? undefined : terminalWidth };
      return {
        open: (columns) => ({
          targets: getTextTargets(columns, { keepsOffsets: true, bytesForm: 'text' }),
          encode: (batches) => formatRows(columns, batches, settings),
        }),
      };
    },
  }),
} satisfies Format;
