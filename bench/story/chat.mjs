// Makes a chat of 300 messages from a story's text, and the requests that a role-play client sends for it.

const TURNS = 150;
const TURNS_A_SCENE = 10;
/** The details are told from the first of these turns on, and asked for from the second, some turns apart. */
const [FIRST_TOLD, TOLD_EVERY, FIRST_ASKED, ASKED_EVERY] = [3, 6, 113, 3];
/** How many messages follow a note. */
const DEPTH = 3;

/** The messages after the system prompt. One that asks for a detail names it in `detail`. */
export function chatOf(story, seed) {
  let state = seed * 7919 + 1;
  const pick = (list) => {
    state = (state * 48_271) % 2_147_483_647;
    return list[state % list.length];
  };
  const messages = [{ role: 'assistant', content: story.greeting }];
  const order = story.details.map((_, at) => story.details[(at + seed) % story.details.length]);
  for (let turn = 0; turn < TURNS; turn++) {
    const { things, event } = story.scenes[Math.floor(turn / TURNS_A_SCENE)];
    const say = (...sentences) =>
      sentences
        .filter(Boolean)
        .join(' ')
        .replaceAll('{thing}', () => pick(things));
    const told = order[(turn - FIRST_TOLD) / TOLD_EVERY]?.told;
    const detail = story.details[(turn - FIRST_ASKED) / ASKED_EVERY];
    const happening = turn % TURNS_A_SCENE === 4 && `*${event}*`;
    const routine = turn === 0 ? story.hello : say(pick(story.actions), pick(story.remarks));
    const reply = say(
      pick(story.gestures),
      pick(story.answers),
      told,
      happening,
      pick(story.moods),
      pick(story.answers),
    );
    messages.push({ role: 'user', content: detail?.asked ?? routine, detail }, { role: 'assistant', content: reply });
  }
  return messages.slice(0, -1);
}

const joined = (history, at, join) => history.with(at, { ...history.at(at), content: join(history.at(at).content) });

/** The ways in which a client adds a note to a history. */
export const FORMS = {
  none: (history) => history,
  system: (history, content) => history.toSpliced(-DEPTH, 0, { role: 'system', content }),
  user: (history, content) => history.toSpliced(-DEPTH, 0, { role: 'user', content }),
  before: (history, note) => joined(history, -DEPTH, (text) => `${note}\n\n${text}`),
  after: (history, note) => joined(history, -DEPTH, (text) => `${text}\n\n${note}`),
  closing: (history, content) => [...history, { role: 'user', content }],
};

/** Each request, with a note whose text changes on every turn. */
export function* requestsOf(story, chat, form, isNamed) {
  const wire = chat.map(({ role, content }) => ({
    role,
    content: isNamed ? `${story.names[role]}: ${content}` : content,
  }));
  for (let length = 2; length <= chat.length; length += 2) {
    const history = wire.slice(0, length);
    const noted = length > DEPTH ? FORMS[form](history, story.notes[(length / 2) % story.notes.length]) : history;
    yield { messages: [{ role: 'system', content: story.system }, ...noted], detail: chat[length - 1].detail };
  }
}
