import { defineOptions, type Values } from '../../options/table.js';
import type { Clock } from '../../time/macros.js';
import { DatePattern } from '../../time/pattern.js';
import type { ConversionOptions } from './transforms.js';

const pattern = { value: 'PATTERN', parse: (text: string) => new DatePattern(text), minor: true } as const;

export const timeFormatOptions = defineOptions({
  datetimeFormat: { ...pattern, help: 'The Java date pattern of timestamps as text.' },
  dateFormat: { ...pattern, help: 'The Java date pattern of dates as text.' },
  timeFormat: { ...pattern, help: 'The Java date pattern of times of day as text.' },
  extraFormat: { ...pattern, repeat: true, help: 'An additional Java date pattern for parsing text.' },
});

export const jobStageOptions = defineOptions({
  asDatax: {
    minor: true,
    help: "Behave as a job's writer: convert between types as DataX does, and ignore the extension of a file.",
  },
});

export function getConversionOptions(
  options: Partial<Values<typeof timeFormatOptions> & Values<typeof jobStageOptions>>,
  { clock }: { clock: Clock },
): ConversionOptions {
  const { datetimeFormat, dateFormat, timeFormat, extraFormat, asDatax: usesDataxCasts } = options;
  return { zone: clock.zone, datetimeFormat, dateFormat, timeFormat, extraFormats: extraFormat, usesDataxCasts };
}
