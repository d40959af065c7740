// The contract of the Storage interface, on every implementation.
import { randomBytes } from 'node:crypto';
import t from 'tap';
import { isAlreadyExistsError, writeFile } from '#lib/storage/storage.js';
import { readContent, testEachStorage } from './storages.js';

const test = (title, files, body) => testEachStorage(t, title, files, body);
const TREE = { 'd/a1': '1', 'd/a2/inner': '22', 'd/b': '333', other: '4' };
const NEW = Buffer.from('new');

test('getStatus describes a file, and is undefined for a missing one', TREE, async (t, { storage, root }) => {
  t.hasStrict(await storage.getStatus(`${root}d/b`), { path: `${root}d/b`, type: 'file', sizeBytes: 3 });
  t.equal(await storage.getStatus(`${root}missing`), undefined);
});

test('list returns the sorted files under a prefix', TREE, async (t, { storage, root }) => {
  const listNames = async (prefix, options) =>
    (await storage.list(root + prefix, options)).map(({ path }) => path.slice(root.length));
  t.strictSame(await listNames('d/'), ['d/a1', 'd/a2/inner', 'd/b']);
  t.strictSame(await listNames('d/a'), ['d/a1', 'd/a2/inner']);
  t.strictSame(await listNames('d/', { isRecursive: false }), ['d/a1', 'd/b']);
  t.strictSame(await listNames('d/', { filter: (path) => path.endsWith('b') }), ['d/b']);
  t.strictSame(await listNames('missing/'), []);
});

test('readRange returns the requested bytes, up to the end', { a: '0123456789' }, async (t, { storage, root }) => {
  const file = await storage.getStatus(`${root}a`);
  t.equal(String(await storage.readRange(file, 0, 2)), '01');
  t.equal(String(await storage.readRange(file, 3, 4)), '3456');
  t.equal(String(await storage.readRange(file, 8, 5)), '89');
  t.equal(String(await storage.readRange(file, 12, 5)), '');
});

test('reading a file that changed after it was listed fails', { a: 'first' }, async (t, { storage, root }) => {
  const [file] = await storage.list(root);
  await writeFile(storage, file.path, NEW);
  await t.rejects(readContent(storage, file), { reason: 'changed' });
  await t.rejects(storage.readRange(file, 0, 1), { reason: 'changed' });
});

test('reading a file that was removed after it was listed fails', { a: 'first' }, async (t, { storage, root }) => {
  const [file] = await storage.list(root);
  await storage.remove([file.path]);
  await t.rejects(readContent(storage, file), { reason: 'missing' });
});

test('a file written from a reused buffer appears only on commit', {}, async (t, { storage, root }) => {
  const path = `${root}new/directory/a`;
  const file = await storage.create(path);
  const expected = randomBytes(900_000);
  const chunk = Buffer.alloc(300_000);
  for (let offset = 0; offset < expected.length; offset += chunk.length) {
    expected.copy(chunk, 0, offset);
    await file.write(chunk);
  }
  t.equal(await storage.getStatus(path), undefined);
  await file.commit();
  await file.discard();
  t.ok(expected.equals(await readContent(storage, await storage.getStatus(path))));
});

test('discard leaves the old file and nothing else', { a: 'old' }, async (t, { storage, root, readFiles }) => {
  const file = await storage.create(`${root}a`);
  await file.write(NEW);
  await file.discard();
  t.strictSame(await readFiles(), { a: 'old' });
  t.equal((await storage.list(root)).length, 1);
});

test('noClobber fails if the path exists by the commit', {}, async (t, { storage, root, readFiles }) => {
  const file = await storage.create(`${root}a`, { noClobber: true });
  await file.write(Buffer.from('late'));
  await writeFile(storage, `${root}a`, NEW, { noClobber: true });
  t.ok(await file.commit().catch(isAlreadyExistsError));
  await file.discard();
  t.strictSame(await readFiles(), { a: 'new' });
});

test('move replaces its target', { 'a +%': 'new', b: 'old' }, async (t, { storage, root, readFiles }) => {
  await storage.move(`${root}a +%`, `${root}b`);
  t.strictSame(await readFiles(), { b: 'new' });
});

test('move of a missing file fails and keeps the target', { b: 'old' }, async (t, { storage, root, readFiles }) => {
  await t.rejects(storage.move(`${root}a`, `${root}b`), { reason: 'missing' });
  t.strictSame(await readFiles(), { b: 'old' });
});

test(
  'checkWritable accepts a writable directory and leaves no file',
  { a: '1' },
  async (t, { storage, root, readFiles }) => {
    await storage.checkWritable(root);
    t.strictSame(await readFiles(), { a: '1' });
    if (storage.hasDirectories) await t.rejects(storage.checkWritable(`${root}missing/`), { reason: 'missing' });
  },
);

test('remove ignores missing files', { a: '1', b: '2' }, async (t, { storage, root, readFiles }) => {
  await storage.remove([`${root}a`, `${root}missing`]);
  t.strictSame(await readFiles(), { b: '2' });
});

test('removeDirectory removes the contents, and keeps siblings', { d2: '1' }, async (t, { storage, root }) => {
  await storage.createDirectory(`${root}d/`);
  await writeFile(storage, `${root}d/inner/a`, NEW, { isTemporary: true });
  await storage.removeDirectory(`${root}missing/`);
  await storage.removeDirectory(`${root}d/`);
  t.strictSame(
    (await storage.list(root)).map(({ path }) => path),
    [`${root}d2`],
  );
});
