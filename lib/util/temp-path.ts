import { randomUUID } from 'node:crypto';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export const createTempPath = (): string => join(tmpdir(), `datax-pipes-${randomUUID()}`);
