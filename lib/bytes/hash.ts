/** The 32-bit FNV-1a hash of a range. */
export function hashBytes(view: DataView, start: number, end: number): number {
  let hash = 0x811c9dc5 | 0;
  for (let offset = start; offset < end; offset++) hash = Math.imul(hash ^ view.getUint8(offset), 0x01000193);
  return hash;
}
