/** Parquet. Its reader and writer are loaded on demand. */
import { columnsOption } from '../common-options.js';
import { defineReader, defineWriter, type Format } from '../format.js';

export const parquetFormat = {
  fileTypes: [{ description: 'Parquet', extensions: ['.parquet', '.parq', '.pq'] }],
  magic: /^PAR1/,
  isCompressed: true,
  reader: defineReader({
    names: ['parquet'],
    options: { columns: columnsOption },
    create: ({ columns }, context) => ({
      open: async (input) => (await import('./reader.js')).openParquetFiles(input, columns, context),
    }),
  }),
  writer: defineWriter({
    names: ['parquet'],
    options: {},
    async create(_options, { compress }) {
      const { createParquetWriter } = await import('./writer.js');
      return createParquetWriter(compress === 'none' ? 'uncompressed' : (compress ?? 'snappy'));
    },
  }),
} satisfies Format;
