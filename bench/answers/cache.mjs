// Stands between Pleat and the model server, and keeps each answer on disk, so that no prompt is computed twice.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { Agent, request } from 'undici';

const { BENCH_DIR, XDG_CACHE_HOME = join(homedir(), '.cache') } = process.env;
const folder = join(BENCH_DIR ?? join(XDG_CACHE_HOME, 'pleat-bench'), 'answers');

/** Gives the `url` to use in place of `origin`, and `close`. */
export async function startCache(origin) {
  await mkdir(folder, { recursive: true });
  const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
  const tries = new Map();

  async function forward({ url, method }, body) {
    const headers = { 'content-type': 'application/json' };
    const reply = await request(origin + url, { method, headers, body: body || undefined, dispatcher });
    return { status: reply.statusCode, type: reply.headers['content-type'], text: await reply.body.text() };
  }

  /** An answer is greedy. A summary keeps its temperature, with a new seed for each try. */
  function repeatable({ headers }, body) {
    if (headers['x-pleat-task'] !== 'summary') return { ...JSON.parse(body), temperature: 0 };
    tries.set(body, (tries.get(body) ?? 0) + 1);
    return { ...JSON.parse(body), seed: tries.get(body) };
  }

  async function complete(req, body) {
    const asked = repeatable(req, body);
    const json = JSON.stringify(asked);
    const file = join(folder, `${createHash('sha256').update(json).digest('hex')}.json`);
    if (existsSync(file)) return JSON.parse(await readFile(file, 'utf8'));
    const answer = await forward(req, json);
    if (answer.status === 200) await writeFile(file, JSON.stringify({ ...answer, asked }));
    return answer;
  }

  const server = createServer(async (req, res) => {
    const answer = req.url.endsWith('/chat/completions') ? complete : forward;
    const failure = ({ message }) => ({ status: 502, text: message });
    const { status, type = 'text/plain', text } = await answer(req, await readText(req)).catch(failure);
    res.writeHead(status, { 'content-type': type }).end(text);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    async close() {
      server.close();
      server.closeAllConnections();
      await dispatcher.destroy();
    },
  };
}
