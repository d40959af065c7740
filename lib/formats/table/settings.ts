/** The number of spaces between two columns. */
export const COLUMN_GAP = 2;

export interface DisplaySettings {
  nullText: string;
  /** No line is wider than this. Absent unless the output is a terminal. */
  terminalWidth?: number;
}
