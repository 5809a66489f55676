import { expect, test } from 'vitest';
import { ANSWERS } from '../../src/memory/tool.js';
import { opened } from './helpers.js';

test('a memory with nothing to see is neither proposed nor accepted, and its proposal waits on', async () => {
  const { memories, wiki, review, save } = opened({}, { memory: { review: true } });
  await save('Dog', 'Biscuit');
  const waiting = await review.proposals('ann');
  for (const blank of ['', ' \n', '\u3000\u200b']) {
    expect(await save('Cat', blank)).toBe(ANSWERS.usage);
    await memories.propose('ann', [blank]);
    await expect(review.accept('ann', waiting[0].id, { content: blank })).rejects.toThrow('needs some content');
    await expect(review.accept('ann', waiting[0].id, { title: blank })).rejects.toThrow('needs a title');
  }
  expect([await wiki.list('ann'), await review.proposals('ann')]).toEqual([[], waiting]);
});
