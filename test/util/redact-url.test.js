import t from 'tap';
import { redact } from '#lib/cli/stdio.js';
import { quoteValue } from '#lib/util/errors.js';
import { redactUrl } from '#lib/util/redact-url.js';

t.test('a redacted URL has no user, password or HTTP query, even if the password is not escaped', async (t) => {
  for (const [text, expected] of [
    ['jobs/a@b?.json', 'jobs/a@b?.json'],
    ['out/12:00/@[{yyyy}].csv', 'out/12:00/@[{yyyy}].csv'],
    ['s3:/key:secret@logs/a.csv', '***@logs/a.csv'],
    ['s3://logs/day=?/*.gz', 's3://logs/day=?/*.gz'],
    ['s3://key:se/cr@et@logs/a.csv', 's3://***@logs/a.csv'],
    ['https://host:8443/job.yaml?user=a@b&auth=secret', 'https://host:8443/job.yaml'],
    ['HTTP://admin:secret@host/job.json#secret', 'HTTP://***@host/job.json'],
    ['https://host/jobs@v1/job.yaml', 'https://***@v1/job.yaml'],
    ['http://admin:123#456@host/job.json', 'http://***'],
    ['http://admin:se/cr?et@host/job.json', 'http://***'],
    ['http://host?auth=sec@ret', 'http://***'],
  ]) {
    t.equal(redactUrl(text), expected);
  }
});

t.test('a value that is shortened within the password of a URL shows none of it', async (t) => {
  const url = `postgres://etl:${'Z'.repeat(20)}@${'Z'.repeat(20)}@host/db`;
  for (let maxLength = 1; maxLength <= url.length; maxLength++) t.notMatch(redact(quoteValue(url, maxLength)), /Z/);
});
