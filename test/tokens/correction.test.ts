import { expect, test } from 'vitest';
import { corrected, correctionOf, creditOf, showsCut } from '../../src/tokens/correction.js';
import { planner } from '../compaction/planner.js';
import { chatOf } from '../support/chats.js';

const measured = (tokens, reported, changes = {}) => ({
  ...{ tokens, reported, passing: 0, fixed: 20, layout: '', length: 9, fingerprint: '', model: 'tiny' },
  ...changes,
});

test('a count above the estimate scales later ones, and one below it does not', () => {
  expect(correctionOf(measured(4000, 5000))).toEqual({ scale: 1.25, offset: 0 });
  expect(correctionOf(measured(4000, 2000))).toEqual({ scale: 1, offset: 0 });
  expect(correctionOf(undefined)).toEqual({ scale: 1, offset: 0 });
});

test("an excess in a short prompt is taken mostly for the template's own text", () => {
  const correction = correctionOf(measured(20, 520));
  expect(correction).toEqual({ scale: 1.25, offset: 495 });
  expect(corrected(20, correction)).toBe(520);
});

test('an overcount is credited, less what may be gone, unless it is too large to be true', () => {
  expect(creditOf(measured(3000, 1600))).toBe(1400);
  expect(creditOf(measured(3000, 1600, { passing: 1100 }))).toBe(300);
  expect(creditOf(measured(3000, 40))).toBe(0);
});

test.each([
  ['falls while the prompt grew', true, {}, measured(3300, 2050)],
  ['is low, but grows', false, { reported: 1500 }, measured(3300, 1650)],
  ['falls with the prompt', false, {}, measured(2000, 2000)],
  ['falls after a fold', false, {}, measured(3300, 2050, { layout: 'folded' })],
  ['falls with other instructions', false, {}, measured(3300, 2050, { fixed: 900 })],
  ['falls by the reasoning that a template drops', false, { passing: 1000 }, measured(3300, 2300, { passing: 1000 })],
])('a count that %s shows a silent cut: %s', (_, isCut, last, now) => {
  expect(showsCut(measured(3000, 3000, last), now)).toBe(isCut);
});

test('a corrected plan fits a server that counts half as much again', async () => {
  const correction = correctionOf(measured(2000, 3000));
  const { tokens, layout } = await planner(4096)(chatOf(18), { correction });
  expect(layout.frontier).toBeGreaterThan(0);
  expect(tokens * 1.5).toBeLessThan(4096 * 0.8);
  expect((await planner(4096)(chatOf(18))).layout.frontier).toBe(0);
});

test.each(['compact', 'truncate'])('a credit puts %s off, for the prompt that was measured alone', async (policy) => {
  const send = (extra) => planner(4096, { policy })(chatOf(30), extra);
  const { fixed, layout } = await send({});
  expect(layout.frontier).toBeGreaterThan(0);
  expect(await send({ measured: measured(4400, 2200, { fixed }) })).toMatchObject({ credit: 2200, layoutId: '' });
  expect((await send({ measured: measured(4400, 2200, { fixed, layout: 'other' }) })).layout).toEqual(layout);
});
