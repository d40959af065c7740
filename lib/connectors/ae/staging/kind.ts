/** A staging table's name ends in its kind. That is the only stored record of the kind, so later runs decode it. */

export type StagingKind =
  /** On a cluster: rows of staged text, inserted as SQL literals. */
  | 'lines'
  /** On a cluster: an external table over files of staged text. */
  | 'files'
  /** In the embedded warehouse: a directory of files of staged text. */
  | 'text'
  /** Parquet files in the directory of a managed table, or in a directory of the embedded warehouse. */
  | 'parquet'
  /** The typed result of a query. */
  | 'query';

export interface StagingTable {
  /** The name of the temporary table that contains the rows. */
  staging: string;
  kind: StagingKind;
}

const STAGING_SUFFIX = /_(lines|text|parquet|query|files(?=_))(?:_(\w+))?$/;

/** `suffix` distinguishes two tables of one kind. For the kind `files` it is required, and is the `storageId`. */
export function buildStagingTable(runName: string, kind: StagingKind, suffix?: string): StagingTable {
  return { staging: `${runName}_${kind}${suffix ? `_${suffix}` : ''}`, kind };
}

export function getRunName(staging: string): string {
  return staging.replace(STAGING_SUFFIX, '');
}

/** Returns `undefined` for a temporary table that is not a staging table. */
export function parseStagingName(name: string): { kind: StagingKind; storageId: string | undefined } | undefined {
  const match = STAGING_SUFFIX.exec(name);
  return match ? { kind: match[1] as StagingKind, storageId: match[2] } : undefined;
}
