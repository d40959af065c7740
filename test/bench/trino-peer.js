// The plain ways to talk to Trino that the AE commands are measured against.
// node trino-peer.js pages|client|values SQL-OR-FILE
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import { Readable } from 'node:stream';

const server = `http://${process.env.AE_SERVER}`;
const headers = {
  'X-Trino-User': 'ta',
  'X-Trino-Catalog': 'hive',
  'X-Trino-Schema': process.env.AE_SCHEMA,
  'X-Trino-Client-Capabilities': 'PARAMETRIC_DATETIME',
  'X-Trino-Session': 'hive.timestamp_precision=NANOSECONDS',
};

/** Runs a statement, and reads of each page only the start, where the next page's address is. */
async function pages(sql) {
  for (let url = `${server}/v1/statement`, body = sql; url; body = undefined) {
    const [response] = await once(http.request(url, { method: body ? 'POST' : 'GET', headers }).end(body), 'response');
    let start = '';
    await once(
      response.on('data', (chunk) => start.length < 1000 && (start += chunk.toString('latin1', 0, 1000))),
      'end',
    );
    url = /"nextUri":"([^"]+)"/.exec(start)?.[1].concat('?targetResultSize=4MB');
    if (!url && start.includes('"FAILED"')) throw new Error(`failed: ${sql.slice(0, 200)}`);
  }
}

async function client(sql) {
  const [{ Trino }, { default: ndjson }] = await Promise.all([import('trino-client'), import('ndjson')]);
  async function* records() {
    for await (const { columns, data = [] } of await Trino.create({ server, extraHeaders: headers }).query(sql)) {
      for (const row of data) yield Object.fromEntries(columns.map(({ name }, index) => [name, row[index]]));
    }
  }
  const text = Readable.from(records()).pipe(ndjson.stringify());
  text.pipe(process.stdout);
  await once(text, 'end');
}

/** Inserts the rows of a file, each a line of SQL values, 250 to a statement. Planning more takes longer per row. */
async function values(path) {
  const rows = readFileSync(path, 'utf8').trimEnd().split('\n');
  while (rows.length > 0) {
    await pages(`insert into peer_events values ${rows.splice(0, 250).map((row) => `(${row}, 'values')`)}`);
  }
}

await { pages, client, values }[process.argv[2]](process.argv[3]);
