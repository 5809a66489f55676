import fc from 'fast-check';
import { assistant, call, calling, filler, result, system, textOf, tool, user } from './chats.js';

const lines = (count, line) => Array.from({ length: Math.ceil(count) }, (_, row) => line(row)).join('\n');

/** Each makes text of roughly `tokens`. */
const TEXTS = {
  prose: (tokens, seed) => filler(Math.ceil(tokens * 0.8), seed),
  code: (tokens, seed) => lines(tokens / 16, (row) => `  if (a[${row}]) log("${filler(2, seed + row)}\\n");`),
  numbers: (tokens, seed) => lines(tokens / 16, (row) => `${1_000_003 * (row + 1)},${seed + 7919 * row}`),
  chinese: (tokens) => '港口的信号灯亮了。'.repeat(Math.ceil(tokens / 11)),
  emoji: (tokens) => '🙂'.repeat(Math.ceil(tokens / 2)),
  padded: (tokens, seed) => lines(tokens / 6, (row) => `${' '.repeat(120)}${filler(1, seed + row)}`),
};

const weighted = (...choices) => fc.oneof(...choices.map(([weight, arbitrary]) => ({ weight, arbitrary })));
const between = (min, max) => fc.integer({ min, max });
const oneIn = (count) => between(1, count).map((value) => value === count);
const seldom = (count, arbitrary) => weighted([count - 1, fc.constant(undefined)], [1, arbitrary]);
const some = (arbitrary, minLength, maxLength) => fc.array(arbitrary, { minLength, maxLength, size: 'max' });

/** Sizes are thousandths of the window, so that one script strains every window alike. */
const textSpec = (size) =>
  fc.record({ size, kind: weighted([3, fc.constant('prose')], [2, fc.constantFrom(...Object.keys(TEXTS))]) });
const small = textSpec(between(1, 30));
const usual = textSpec(weighted([40, between(1, 60)], [8, between(60, 250)], [1, between(600, 1300)]));
const output = textSpec(weighted([8, between(1, 80)], [5, between(80, 400)], [1, between(800, 2500)]));

const step = fc.record({ input: seldom(5, output), output });
const round = (loose) =>
  fc.record({
    steps: weighted([14, some(step, 1, 1)], [5, some(step, 2, 4)], [1, some(fc.record({ output: small }), 10, 24)]),
    remark: seldom(3, usual),
    reasoning: seldom(3, usual),
    image: loose ? oneIn(8) : fc.constant(false),
  });

const turn = (loose, rounds) =>
  fc.record({
    question: usual,
    image: oneIn(12),
    rounds: some(round(loose), 0, rounds),
    answer: usual,
    unanswered: loose ? oneIn(6) : fc.constant(false),
  });

function script(loose) {
  const habit = loose ? oneIn(4) : fc.constant(false);
  return fc.record({
    instructions: weighted([1, fc.constant(undefined)], [6, small], [2, textSpec(between(200, 650))]),
    lead: seldom(4, textSpec(between(10, 150))),
    turns: fc.oneof(some(turn(loose, 0), 4, 40), some(turn(loose, 3), 2, 10), some(turn(loose, 20), 1, 2)),
    reminds: oneIn(3),
    marksCache: oneIn(5),
    thinksInParts: oneIn(4),
    outputLimit: fc.constantFrom(undefined, 100, 600, 32_000),
    greets: habit,
    movesNote: habit,
    leavesNotes: habit,
    prefills: habit,
  });
}

/** Conversations that the strictest chat template accepts. */
export const strictScripts = script(false);
/** With what real clients add: unanswered messages, images after results, system notes, a greeting, a prefill. */
export const looseScripts = script(true);

export const windows = weighted(
  [12, fc.constantFrom(2048, 4096, 8192)],
  [7, between(2048, 16_384)],
  [1, fc.constantFrom(32_768, 131_072)],
);

const IMAGE = { type: 'image_url', image_url: { url: `data:image/png;base64,${'iVBORw0K'.repeat(200)}` } };
const textPart = (text) => ({ type: 'text', text });
const partsOf = ({ content }) => (Array.isArray(content) ? content : [textPart(content ?? '')]);
const reminder = (text) => textPart(`<system-reminder>${text}</system-reminder>`);

/** The whole conversation. `x_at` numbers the messages, so that each can be found in what was sent. */
function messagesOf(script, window) {
  let seed = 0;
  const write = ({ kind, size }) => `mark${++seed}x ${TEXTS[kind]((size * window) / 1000, seed)}`;

  const roundOf = ({ steps, remark, reasoning, image }) => {
    // Ids repeat from round to round, as they do on real servers.
    const ids = steps.map((_, place) => `call${String(place).padStart(5, '0')}`);
    const calls = steps.map(({ input }, place) => ({
      ...call(ids[place], input ? 'write_file' : 'read_file', {
        path: `src/${++seed}.ts`,
        text: input && write(input),
      }),
      extra_content: { signature: 'c2ln' },
    }));
    const asking = { ...calling(...calls), content: remark ? write(remark) : null };
    if (reasoning && script.thinksInParts) {
      asking.content = [{ type: 'thinking', thinking: write(reasoning), signature: 'c2ln' }, ...partsOf(asking)];
    } else if (reasoning) asking.reasoning_content = write(reasoning);
    const results = steps.map(({ output }, place) => result(ids[place], write(output)));
    return [asking, ...results, ...(image ? [user([textPart('Attached image from the tool:'), IMAGE])] : [])];
  };

  const turnOf = ({ question, image, rounds, answer, unanswered }, place) => {
    const lead = place === 0 && script.lead ? [reminder(write(script.lead))] : [];
    const parts = [...lead, textPart(write(question)), ...(image ? [IMAGE] : [])];
    return [
      ...(script.leavesNotes && place % 3 === 2 ? [system(`The scene is now number ${place}.`)] : []),
      { ...user(parts.length > 1 ? parts : parts[0].text), x_opens: true },
      ...rounds.flatMap(roundOf),
      ...(unanswered ? [] : [assistant(write(answer))]),
    ];
  };

  return [
    ...(script.instructions ? [system(write(script.instructions))] : []),
    ...(script.greets ? [assistant('Welcome aboard. Where are we sailing?')] : []),
    ...script.turns.flatMap(turnOf),
  ].map((message, place) => ({ ...message, x_at: place }));
}

/** What a client adds to one request, and moves or takes back in the next. */
function withHabits(history, script) {
  const messages = [...history];
  const latest = messages.findLastIndex((message) => message.x_opens);
  const change = (place, content) => messages.splice(place, 1, { ...messages[place], content });
  if (script.reminds) change(latest, [...partsOf(messages[latest]), reminder(`This is message ${latest}.`)]);
  if (script.marksCache) {
    const parts = partsOf(messages.at(-1));
    change(messages.length - 1, parts.with(-1, { ...parts.at(-1), cache_control: { type: 'ephemeral' } }));
  }
  const depth = messages.findLastIndex(({ role }, place) => role === 'assistant' && place < messages.length - 3);
  if (script.movesNote && depth > 1) messages.splice(depth, 0, { ...system('Keep it short.'), x_at: 'note' });
  if (script.prefills && latest === history.length - 1) messages.push({ ...assistant('Well,'), x_at: 'prefill' });
  return messages;
}

/** Whether each request of a script begins with the whole of the one before. */
export const onlyAppends = (script) => !(script.reminds || script.marksCache || script.movesNote || script.prefills);

/** Each request body that the client sends as the conversation grows. */
export function requestsOf(script, window) {
  const messages = messagesOf(script, window);
  const tools = messages.some(({ tool_calls }) => tool_calls) ? [tool('read_file'), tool('write_file')] : undefined;
  return messages.flatMap(({ role }, place) => {
    const next = messages[place + 1];
    const waits = (role === 'user' || role === 'tool') && (!next || next.role === 'assistant' || next.x_opens);
    if (!waits) return [];
    const history = withHabits(messages.slice(0, place + 1), script);
    return [{ model: 'tiny', max_tokens: script.outputLimit, tools, messages: history }];
  });
}

/** The rules of the strictest chat templates that these messages break, each named once. */
export function shapeFaults(messages) {
  const faults = new Set();
  if (messages.slice(1).some(({ role }) => role === 'system')) faults.add('a system message is not first');
  if (messages[0]?.role === 'system' && messages[1]?.role === 'system') faults.add('two system messages open it');
  const spoken = messages.filter(({ role }) => role !== 'system');
  if (spoken[0]?.role !== 'user') faults.add('it does not open with the user');
  if (!spoken.some(({ role }) => role === 'user')) faults.add('there is no user message');
  let awaited = [];
  for (const [place, message] of spoken.entries()) {
    const { role, tool_calls = [], tool_call_id } = message;
    const before = spoken[place - 1]?.role;
    if (role === 'tool') {
      if (awaited.shift() !== tool_call_id) faults.add('a result has no call');
      continue;
    }
    if (awaited.length > 0) faults.add('a call has no result');
    if (role === before) faults.add(`two ${role} messages in a row`);
    if (role === 'user' && before === 'tool') faults.add('a user message follows a result');
    if (role === 'user' && textOf(message) === '' && !Array.isArray(message.content)) faults.add('an empty message');
    if (tool_calls.some((made) => !isJson(made.function.arguments))) faults.add('arguments are not JSON');
    awaited = tool_calls.map(({ id }) => id);
  }
  if (awaited.length > 0) faults.add('a call has no result');
  return [...faults];
}

function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
