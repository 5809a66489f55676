import { expect, test } from 'vitest';
import { mergeFacts, mergeTopics } from '../../src/compaction/chapter.js';

const fact = (subject, value) => ({ subject, value });

test('a newer value replaces an older one, however the subject is written', () => {
  const lists = [[fact('Gate code', '1111'), fact('berth', '7')], [fact(' gate_code:', '2222')]];
  expect(mergeFacts(lists, 10)).toEqual([fact('berth', '7'), fact(' gate_code:', '2222')]);
});

test('at the cap, what was not seen for longest goes', () => {
  const lists = [[fact('a', '1'), fact('b', '2')], [fact('a', '1')], [fact('c', '3')]];
  expect(mergeFacts(lists, 2)).toEqual([fact('a', '1'), fact('c', '3')]);
  expect(mergeFacts(lists, 0)).toEqual([]);
});

test('a fact with no subject is known by its value', () => {
  const lists = [[fact('', 'The hull is oak.'), fact('', 'The mast is pine.')], [fact('', 'the hull is oak')]];
  expect(mergeFacts(lists, 10)).toEqual([fact('', 'The mast is pine.'), fact('', 'the hull is oak')]);
});

test('an empty value replaces nothing', () => {
  expect(mergeFacts([[fact('berth', '7')], [fact('berth', ' ')]], 10)).toEqual([fact('berth', '7')]);
});

test('topics are renewed and capped in the same way', () => {
  expect(mergeTopics([['Sails', 'Rope'], ['sails', ''], ['Tar']], 2)).toEqual(['sails', 'Tar']);
});
