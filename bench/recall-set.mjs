// Writes made-up, model-labelled conversations for `pleat eval`: node bench/recall-set.mjs FOLDER
// FOLDER/tune is for tuning. FOLDER/held-out is only for reporting: read neither its facts nor its misses.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, parse as parsePath } from 'node:path';
import { parse } from 'yaml';

const SOURCES = new URL('recall-set/', import.meta.url);
const PARTS = ['tune', 'held-out'];
const PARAGRAPHS = 9;

let state = 1;
function below(limit) {
  state = (state * 48_271) % 2_147_483_647;
  return state % limit;
}

const pick = (items) => items[below(items.length)];
const oneOfEach = (lists) => lists.map(pick).join('');
const times = (length, make) => Array.from({ length }, (_, n) => make(n));
const chatter = ({ everyday }, sentences) => times(sentences, () => oneOfEach(everyday)).join(' ');

/** Advice repeats its subject and the question's words, so it competes with the fact in a search. */
function advice(language, { subject, question }) {
  const paragraph = (n) => `${n + 1}. ${oneOfEach(language.advice)}`;
  return times(PARAGRAPHS, paragraph)
    .join('\n\n')
    .replaceAll('@', subject)
    .replaceAll('%', question ?? subject);
}

/** Each shape makes one turn, in which `said` is the fact, if there is one. */
const SHAPES = {
  notes: {
    turns: 240,
    turn: (language, _, said) => [
      `${chatter(language, 1)} ${said ?? chatter(language, 1)}`,
      oneOfEach(language.replies),
    ],
  },
  friends: {
    turns: 500,
    turn(language, _, said) {
      const lines = [
        said?.toLowerCase() ?? chatter(language, 1),
        `${oneOfEach(language.replies)} ${chatter(language, 1)}`,
      ];
      return below(2) ? lines : lines.reverse();
    },
  },
  advice: {
    turns: 150,
    turn(language, topic, said) {
      const asking = oneOfEach(language.asking).replace('@', topic.subject);
      return [`${said ?? chatter(language, 1)} ${chatter(language, 2)} ${asking}`, advice(language, topic)];
    },
  },
};

function questionOf(language, { kind, question }) {
  if (kind === 'chatter') return `${chatter(language, 3)} ${question}`;
  return kind === 'narrated' ? `*${chatter(language, 2)}* ${question} *${chatter(language, 1)}*` : question;
}

function conversation(language, facts, { turns, turn }) {
  const planted = new Map();
  const places = facts.map((fact) => {
    const own = new Set();
    while (own.size < fact.said.length) {
      const at = 2 + below(Math.floor(0.9 * turns));
      if (!planted.has(at)) own.add(at);
    }
    const sorted = [...own].sort((a, b) => a - b);
    for (const [nth, at] of sorted.entries()) planted.set(at, [fact, fact.said[nth]]);
    return sorted;
  });
  const topics = [...facts, ...language.subjects.map((subject) => ({ subject }))];
  const texts = times(turns, (at) => turn(language, ...(planted.get(at) ?? [pick(topics)]))).flat();
  const holder = (at, said) => 2 * at + Number(!texts[2 * at].toLowerCase().includes(said.toLowerCase()));
  return {
    messages: texts.map((content, at) => ({ role: at % 2 ? 'assistant' : 'user', content })),
    questions: facts.map((fact, nth) => ({
      question: questionOf(language, fact),
      answer: fact.said.join(' '),
      category: fact.kind,
      evidence: places[nth].map((at, part) => holder(at, fact.said[part])),
    })),
  };
}

const [folder] = process.argv.slice(2);
if (!folder) throw new Error('Name a folder: node bench/recall-set.mjs FOLDER');
const read = (path) => (existsSync(new URL(path, SOURCES)) ? parse(readFileSync(new URL(path, SOURCES), 'utf8')) : {});
for (const part of PARTS) {
  for (const file of readdirSync(new URL(part, SOURCES)).sort()) {
    // A language that is in both parts has its small talk in the first.
    const language = { ...read(`tune/${file}`), ...read(`${part}/${file}`) };
    const facts = language.facts.map((line) => {
      const [kind, subject, question, ...said] = line.split(' | ');
      return { kind, subject, question, said };
    });
    for (const [name, shape] of Object.entries(SHAPES)) {
      mkdirSync(join(folder, part, name), { recursive: true });
      const path = join(folder, part, name, `${parsePath(file).name}.json`);
      writeFileSync(path, JSON.stringify(conversation(language, facts, shape)));
    }
  }
}
