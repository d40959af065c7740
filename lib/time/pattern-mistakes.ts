/** Java date patterns that are valid only by accident. */

/** Finds a pattern that is not Java's at all. It would format every value as literal text, or with `%` signs. */
export function findSyntaxMistake(source: string): string | undefined {
  if (source === '') return 'is empty';
  return /^[^a-z]*%[a-z](?:T?[^a-z]*%[a-z])*[^a-z]*$/i.test(source)
    ? "has the syntax of strftime; expected Java's, such as yyyy-MM-dd HH:mm:ss"
    : undefined;
}

/** Finds a letter in the wrong case, which selects another field. `letters` is as in `DatePattern`. */
export function findCaseMistake(letters: string): string | undefined {
  const hasMinute = letters.includes('m');
  const hasDateWithoutMonth = /[yu]/.test(letters) && letters.includes('d') && !letters.includes('M');
  if (hasMinute && (hasDateWithoutMonth || (/[yuMd]/.test(letters) && !/[Hh]/.test(letters)))) {
    return 'has a minute (m) in its date; write the month as MM';
  }
  if (/[Hh]:M|M.*[Hh]M/.test(letters) && !hasMinute) return 'has a month (M) after the hour; write the minute as mm';
  if (/m:?S/.test(letters) && !letters.includes('s')) {
    return 'has a fraction of a second (S) after the minute; write the second as ss';
  }
  return undefined;
}
