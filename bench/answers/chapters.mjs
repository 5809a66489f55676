// Plays conversations through Pleat with their own replies, while a real model writes the chapters, and prints each
// summary that is sent. A model then answers the questions: from their evidence alone, and through `compact` without and
// with chapters. See docs/measurements.md.
// Usage, after npm run build and with serve.sh running: node bench/answers/chapters.mjs URL FOLDER...
// A folder or a file may end in a count, as in chat.json:160, to play only so many messages of each chat.
//
// WRITER=name  the model that writes chapters (default: reader)
// ONLY=a,b     some of evidence, digest and chapters
// QUESTIONS=n  asks at most so many about each chat, evenly spread (default: 40)
// SAVE=file    gets each question's scores
import { readFile, writeFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { pino } from 'pino';
import { Agent, fetch } from 'undici';
import { configOf } from '../../dist/config/load.js';
import { answersOf, ratioOf, tokenF1 } from '../../dist/eval/answers.js';
import { withPleat } from '../../dist/eval/client.js';
import { asking, askingWithEvidence, exchangesOf } from '../../dist/eval/requests.js';
import { readSamples, thinned } from '../../dist/eval/samples.js';
import { openEmbedder } from '../../dist/eval/vectors.js';
import { startCache } from './cache.mjs';

const { WRITER = 'reader', ONLY = 'evidence,digest,chapters', QUESTIONS = 40, SAVE } = process.env;
const [url, ...folders] = process.argv.slice(2);
if (folders.length === 0) throw new Error('Usage: node bench/answers/chapters.mjs URL FOLDER...');
const cache = await startCache(url);
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
const log = pino({ level: 'silent' });
const embedder = await openEmbedder(configOf({}).settings, log);
/** The project's own chats are labelled with what a task needs, so their questions with short answers stand apart. */
const OWN_QUESTIONS = JSON.parse(await readFile(new URL('questions.json', import.meta.url), 'utf8'));

const SETTINGS = {
  evidence: { policy: 'truncate' },
  digest: { summary: { model: 'none' } },
  // The server has read no prompt that a summary could follow. And a model that repeats itself writes until the limit.
  chapters: { summary: { fromCache: false, maxOutputTokens: 400 } },
};

/** While `scripted` holds a reply, only requests for summaries reach the model. */
function serverFor(state) {
  return async (address, init) => {
    const request = new Request(address, { ...init, duplex: 'half' });
    const [body, task] = [await request.text(), request.headers.get('x-pleat-task')];
    async function send(text) {
      const reply = await fetch(request.url, {
        method: request.method,
        headers: [...request.headers],
        body: text,
        dispatcher,
      });
      return new Response(await reply.text(), {
        status: reply.status,
        headers: { 'content-type': reply.headers.get('content-type') },
      });
    }
    if (!request.url.endsWith('/chat/completions')) return send(body || undefined);
    if (task === 'summary') {
      state.asked++;
      return send(JSON.stringify({ ...JSON.parse(body), model: WRITER }));
    }
    if (state.scripted === undefined) return send(body);
    const summary = /<past>.*<\/past>/s.exec(
      JSON.parse(body)
        .messages.map(({ content }) => content)
        .join('\n'),
    );
    if (summary && !task) state.summaries.add(summary[0]);
    const message = { role: 'assistant', content: state.scripted };
    return Response.json({ choices: [{ index: 0, message, finish_reason: 'stop' }] });
  };
}

function scoresOn(sample, condition) {
  const state = { scripted: undefined, asked: 0, summaries: new Set() };
  const settings = { upstream: cache.url, contextWindow: 2048, ...SETTINGS[condition] };
  const { signal } = new AbortController();
  return withPleat(
    settings,
    { model: 'reader', replyTokens: 16, log, signal, embedder, standIn: serverFor(state) },
    async (pleat) => {
      for (const [prompt, reply] of condition === 'evidence' ? [] : exchangesOf(sample)) {
        state.scripted = reply?.text ?? 'OK.';
        await pleat.send('chat', prompt);
        await pleat.pause();
      }
      state.scripted = undefined;
      if (condition === 'chapters')
        console.log([`${sample.file}: ${state.asked} requests for summaries`, ...state.summaries].join('\n\n'));
      const scores = [];
      for (const question of sample.questions) {
        const write = condition === 'evidence' ? askingWithEvidence : asking;
        const { content } = await pleat.send(
          'chat',
          write(sample, question, `${question.question}\nAnswer in a few words.`),
        );
        scores.push(tokenF1(content ?? '', question.answer));
      }
      return scores;
    },
  );
}

function shortened({ file, messages, questions, tools }, length) {
  const asked = (OWN_QUESTIONS[basename(file)] ?? questions).filter(
    ({ answer, evidence }) => answer !== '' && Math.max(...evidence) < length,
  );
  return thinned({ file, tools, messages: messages.slice(0, length), questions: asked }, QUESTIONS);
}

const within = (value, margin) => (value === null ? '' : `${value.toFixed(3)} ± ${margin?.toFixed(3)}`);
const meanOf = (scores) => within(answersOf(scores).f1, answersOf(scores).f1Margin);

function rowOf({ evidence = [], digest = [], chapters = [] }) {
  const gains = digest.length > 0 ? chapters.map((score, at) => score - digest[at]) : [];
  const shareOf = (scores) => (evidence.length > 0 && scores.length > 0 ? within(...ratioOf(scores, evidence)) : '');
  return {
    questions: Math.max(evidence.length, digest.length, chapters.length),
    evidence: meanOf(evidence),
    digest: meanOf(digest),
    chapters: meanOf(chapters),
    'chapters - digest': meanOf(gains),
    'digest / evidence': shareOf(digest),
    'chapters / evidence': shareOf(chapters),
  };
}

const scores = Object.fromEntries([...folders, 'all'].map((name) => [name, {}]));
for (const folder of folders) {
  const [, path, length = Number.POSITIVE_INFINITY] = /^(.*?)(?::(\d+))?$/.exec(folder);
  const samples = (await readSamples(path)).map((sample) => shortened(sample, Number(length)));
  for (const sample of samples.filter(({ questions }) => questions.length > 0)) {
    for (const condition of ONLY.split(',')) {
      const more = await scoresOn(sample, condition);
      for (const name of [folder, 'all']) scores[name][condition] = [...(scores[name][condition] ?? []), ...more];
    }
  }
}
console.table(Object.fromEntries(Object.entries(scores).map(([name, row]) => [name, rowOf(row)])));
if (SAVE) await writeFile(SAVE, JSON.stringify(scores));
await cache.close();
process.exit();
