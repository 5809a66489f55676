import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { composeSummaries } from '../../src/compaction/compose/index.js';
import { profileSchema } from '../../src/config/profile.js';
import { WORDINGS } from '../../src/config/wording.js';
import { counterFor } from '../../src/tokens/counter.js';
import { read } from '../support/chats.js';

test("the example's digest at a window of 4,096 holds its rule, its commit and the answer to its last question", () => {
  const { model, messages } = JSON.parse(
    readFileSync(new URL('../../examples/conversation.json', import.meta.url), 'utf8'),
  );
  const transcript = read(messages.slice(1));
  const [{ text }] = composeSummaries({
    transcript,
    folds: [{ from: 0, to: transcript.length - 5 }],
    chapters: [],
    tokens: 490,
    counter: counterFor(model),
    wording: WORDINGS.lite,
    settings: profileSchema.parse({}).summary,
  });
  for (const kept of ['warns me of frost', 'needs a cloud account', '7c3e9a1', 'combination is 7294'])
    expect(text).toContain(kept);
  expect(text).not.toContain(WORDINGS.lite.errors);
});
