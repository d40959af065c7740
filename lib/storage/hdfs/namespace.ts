/** The operations of a name node on files and directories. */
import { StorageError } from '../storage.js';
import { createProtocolError, type NameNode, type Operation, type WebHdfsClient } from './client.js';
import { hadNoEffect, RemoteError } from './errors.js';
import { parseHdfsUrl } from './location.js';

/** WebHDFS's `FileStatus`. */
export interface HdfsEntry {
  pathSuffix: string;
  type: 'FILE' | 'DIRECTORY' | 'SYMLINK';
  length: number;
  modificationTime: number;
  /** Old gateways omit it. */
  fileId?: number;
  group: string;
  /** In octal. */
  permission: string;
}

interface Listing {
  FileStatuses?: { FileStatus?: HdfsEntry[] };
}

export interface ListingPage {
  entries: HdfsEntry[];
  hasMore: boolean;
}

/** A rename does not change it. */
export function getVersion({ fileId, modificationTime, length }: HdfsEntry): string {
  return `${fileId}:${modificationTime}:${length}`;
}

/** A file without a valid length would be read as empty. */
function hasValidLength(entry: HdfsEntry | undefined): entry is HdfsEntry {
  return Number.isSafeInteger(entry?.length) && entry!.length >= 0;
}

function isNotFound(error: unknown): boolean {
  if (!(error instanceof RemoteError)) return false;
  // A path below a file is reported as a permission error.
  const isBelowFile = error.exception === 'AccessControlException' && error.message.includes('is not a directory');
  return isBelowFile || error.exception === 'FileNotFoundException';
}

/** One attempt. Undefined if nothing exists at `path`. */
export async function requestEntry(node: NameNode, path: string): Promise<HdfsEntry | undefined> {
  try {
    const { FileStatus } = await node.call<{ FileStatus: HdfsEntry }>({ method: 'GET', op: 'GETFILESTATUS', path });
    if (!hasValidLength(FileStatus)) throw createProtocolError();
    return FileStatus;
  } catch (error) {
    if (isNotFound(error)) return undefined;
    throw error;
  }
}

export function getEntry(client: WebHdfsClient, path: string): Promise<HdfsEntry | undefined> {
  return client.execute(`access ${path}`, (node) => requestEntry(node, path));
}

/** The entries of `directory` whose names sort after `startAfter`, or all of them before Hadoop 2.8. */
export function listPage(client: WebHdfsClient, directory: string, startAfter?: string): Promise<ListingPage> {
  // If a parameter's name has a capital, as documented, the server decodes its value twice and skips entries.
  const parameters = { startafter: startAfter };
  const operation: Operation = { method: 'GET', op: 'LISTSTATUS_BATCH', path: directory, parameters };

  async function requestPage(node: NameNode): Promise<[listing: Listing | undefined, remainingCount?: number]> {
    try {
      interface Body {
        DirectoryListing: { partialListing: Listing; remainingEntries: number };
      }
      const { DirectoryListing } = await node.call<Body>(operation);
      return [DirectoryListing?.partialListing, DirectoryListing?.remainingEntries];
    } catch (error) {
      if (!(error instanceof RemoteError) || error.httpStatus !== 400) throw error;
      return [await node.call<Listing>({ method: 'GET', op: 'LISTSTATUS', path: directory }), 0];
    }
  }

  return client.execute(`list ${directory}`, async (node) => {
    const [listing, remainingCount] = await requestPage(node).catch((error: unknown) => {
      throw isNotFound(error)
        ? new StorageError(`cannot list ${directory}: no such directory`, { cause: error, reason: 'missing' })
        : error;
    });
    const listed = listing?.FileStatuses?.FileStatus;
    const isValid = (entry: HdfsEntry): boolean => hasValidLength(entry) && typeof entry.pathSuffix === 'string';
    if (!Array.isArray(listed) || !listed.every(isValid) || typeof remainingCount !== 'number') {
      throw createProtocolError();
    }
    // The listing of a file is one entry without a name.
    const entries = listed.filter(({ pathSuffix }) => pathSuffix !== '');
    const hasMore = remainingCount > 0;
    // A page that does not advance would be requested forever.
    if (hasMore && (entries.at(-1)?.pathSuffix ?? startAfter) === startAfter) throw createProtocolError();
    return { entries, hasMore };
  });
}

/** Bypasses the trash. Does nothing if `path` does not exist. */
export function deletePath(client: WebHdfsClient, path: string, recursive = false): Promise<void> {
  return client.execute(`delete ${path}`, async (node) => {
    const body = await node.call<{ boolean: boolean }>({
      method: 'DELETE',
      op: 'DELETE',
      path,
      parameters: { recursive },
    });
    if (body.boolean === undefined) throw createProtocolError();
  });
}

/** One attempt at an atomic rename, which fails if `targetPath` is a directory. Calls `onSent` if it may have run. */
export async function requestRename(
  node: NameNode,
  sourcePath: string,
  targetPath: string,
  canOverwrite: boolean,
  onSent: () => void,
): Promise<void> {
  const parameters = { destination: parseHdfsUrl(targetPath).path, renameoptions: canOverwrite ? 'OVERWRITE' : 'NONE' };
  const body = await node
    .call<{ boolean: boolean }>({ method: 'PUT', op: 'RENAME', path: sourcePath, parameters })
    .catch((error: unknown) => {
      if (!hadNoEffect(error)) onSent();
      throw error;
    });
  if (body.boolean === false) {
    // HttpFS ignores `renameoptions`.
    throw new StorageError(
      `cannot replace ${targetPath}: the server has no atomic overwrite; use a name node's address`,
    );
  }
  onSent();
  // Success is an empty response, which a faulty proxy can send too.
  if (await requestEntry(node, sourcePath)) throw createProtocolError();
}
