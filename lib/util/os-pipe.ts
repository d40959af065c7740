/**
 * Anonymous pipes, for which Node has no API. Its `'pipe'` stdio is a socket, which Linux cannot open as /dev/stdin or
 * /dev/stdout. Opening a named pipe would block once its other end is closed.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, openSync } from 'node:fs';

export interface OsPipe {
  readFd: number;
  writeFd: number;
}

const FIRST_HELD_FD = 4;

/** A script whose innermost subshell has a pipe on each of `fds`, prints its process id, and waits for EOF on 3. */
function buildHolderScript(fds: readonly number[]): string {
  const innermost = 'read -r pid rest </proc/self/stat; echo "$pid"; read -r rest <&3';
  return fds.reduce((script, fd) => `: | { exec ${fd}<&0; ${script}; }`, innermost);
}

/**
 * Returns up to 6 pipes, or none where /proc cannot supply them. Other systems can open a socket through /dev/fd, so
 * they need none.
 */
export async function createOsPipes(pipeCount: number): Promise<(OsPipe | undefined)[]> {
  if (process.platform !== 'linux') return [];
  const heldFds = Array.from({ length: pipeCount }, (_, index) => FIRST_HELD_FD + index);
  const holder = spawn('/bin/sh', ['-c', buildHolderScript(heldFds)], { stdio: ['ignore', 'pipe', 'ignore', 'pipe'] });
  using openedFds = new DisposableStack();
  try {
    const [output] = (await Promise.race([once(holder, 'close'), once(holder.stdout!, 'data')])) as unknown[];
    if (!Buffer.isBuffer(output)) return [];
    const openEnd = (fd: number, flags: number): number =>
      openedFds.adopt(openSync(`/proc/${output.toString().trim()}/fd/${fd}`, flags), closeSync);
    const pipes = heldFds.map((fd) => ({
      writeFd: openEnd(fd, constants.O_WRONLY),
      readFd: openEnd(fd, constants.O_RDONLY),
    }));
    openedFds.move();
    return pipes;
  } catch {
    return [];
  } finally {
    holder.stdio?.[3]?.destroy();
  }
}
