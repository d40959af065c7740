/** CSV, and DataX's text, in which nothing is quoted. */
import { defineReader, defineWriter, type Format, type FormatWriter } from '../format.js';
import { getReaderSettings, readerOptions } from './reader-options.js';
import type { WriterSettings } from './writer.js';
import { getPrinterSettings, getWriterSettings, printerOptions, writerOptions } from './writer-options.js';

// Every file command loads this module, but needs only the reader or only the writer.
async function createWriter(settings: WriterSettings): Promise<FormatWriter> {
  return (await import('./writer.js')).createDelimitedWriter(settings);
}

export const delimitedFormat = {
  fileTypes: [
    { description: 'CSV', extensions: ['.csv'], formatName: 'csv', delimiter: ',', allowsOtherDelimiter: true },
    { description: 'tab-separated text', extensions: ['.tsv', '.tab'], delimiter: '\t' },
    { description: 'pipe-separated text', extensions: ['.psv'], delimiter: '|' },
  ],
  reader: defineReader({
    names: ['csv', 'text'],
    options: readerOptions,
    create(options, context, formatName) {
      const noQuotes = options.noQuotes || (formatName === 'text' && options.quote === undefined);
      const settings = getReaderSettings({ ...options, noQuotes }, context);
      return { open: async (input) => (await import('./reader.js')).openDelimitedText(input, settings) };
    },
  }),
  writer: defineWriter({
    names: ['csv', 'text'],
    options: writerOptions,
    create: (options, request) => createWriter(getWriterSettings(options, request)),
  }),
  printer: defineWriter({
    names: ['text', 'csv', 'excel'],
    options: printerOptions,
    create: (options, request) => createWriter(getPrinterSettings(options, request)),
  }),
} satisfies Format;
