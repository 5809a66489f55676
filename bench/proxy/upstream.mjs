// A model server that does next to nothing. The header x-bench asks for a stream: "tick" a slow one, "flood" a fast one,
// "words" one of 200 words in the route's format.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { FORMATS } from '../../dist/formats/index.js';

const TICK_MS = 100;
const TICKS = 150;
const WORDS = 200;
const FLOOD_BYTES = 512 * 2 ** 20;

const frame = { id: 'chatcmpl-bench', created: 1, model: 'bench' };
const event = (content, finish_reason = null) =>
  `data: ${JSON.stringify({ ...frame, object: 'chat.completion.chunk', choices: [{ index: 0, delta: { content }, finish_reason }] })}\n\n`;

const streams = {
  /** Each event holds the time at which it was sent, by a clock that all processes share. */
  async tick(res) {
    await sleep(Math.random() * TICK_MS);
    for (let tick = 0; tick < TICKS && !res.destroyed; tick++) {
      res.write(event(`@${process.hrtime.bigint()}`));
      await sleep(TICK_MS);
    }
  },
  async flood(res) {
    const piece = event('word '.repeat(200)).repeat(16);
    for (let sent = 0; sent < FLOOD_BYTES && !res.destroyed; sent += piece.length) {
      if (!res.write(piece)) await once(res, 'drain');
    }
  },
};

/** Of a stream, the event that holds the text is repeated. */
function replyIn({ writeText, framing }, stream) {
  const events = writeText({ model: 'bench', stream, fields: {} }, 'word ').split(
    framing.contentType.includes('ndjson') ? /(?<=\n)/ : /(?<=\n\n)/,
  );
  const text = events.findIndex((one) => one.includes('word '));
  return {
    type: stream ? framing.contentType : 'application/json',
    events: events.toSpliced(text, 0, ...Array(stream ? WORDS : 0).fill(events[text])),
  };
}

createServer({ keepAliveTimeout: 600_000 }, async (req, res) => {
  await once(req.resume(), 'end');
  if (req.method !== 'POST' || !FORMATS.some(({ routes }) => routes[0] === req.url))
    return res.writeHead(req.url === '/v1/models' ? 200 : 404).end('{"data":[]}');
  const format = FORMATS.find(({ routes }) => routes[0] === req.url);
  if (req.headers['x-bench'] === 'words' || format !== FORMATS[0]) {
    const { type, events } = replyIn(format, req.headers['x-bench'] === 'words');
    res.writeHead(200, { 'content-type': type });
    for (const piece of events) res.write(piece);
    return res.end();
  }
  const stream = streams[req.headers['x-bench']];
  if (stream) {
    await stream(res.writeHead(200, { 'content-type': 'text/event-stream' }));
    return res.end(`${event('', 'stop')}data: [DONE]\n\n`);
  }
  const prompt_tokens = Math.ceil(req.headers['content-length'] / 4.5);
  const usage = { prompt_tokens, completion_tokens: 2, total_tokens: prompt_tokens + 2 };
  const choices = [{ index: 0, message: { role: 'assistant', content: 'Noted.' }, finish_reason: 'stop' }];
  res.setHeader('content-type', 'application/json');
  res.end(JSON.stringify({ ...frame, object: 'chat.completion', choices, usage }));
}).listen({ port: Number(process.argv[2]), host: '127.0.0.1', backlog: 2048 });
