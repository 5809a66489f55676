import type { Range } from '../messages/range.js';

const ENGLISH = 'first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth'.split(' ');
const HAN = '一二三四五六七八九十';
const THAI = 'หนึ่ง สอง สาม สี่ ห้า หก เจ็ด แปด เก้า สิบ'.split(' ');

const ORDINAL = new RegExp(
  [
    String.raw`(?<=\bthe |\byour )(?:${ENGLISH.join('|')}|\d+(?=st|nd|rd|th))`,
    String.raw`(?<=\b(?:point|step|item|tip|option|number) #?)\d+`,
    `(?<=第)[${HAN}1-9]|[${HAN}1-9](?=つ目|番目)`,
    `(?<=ที่)(?:${THAI.join('|')})`,
  ].join('|'),
  'g',
);

/** "6. ", "6) ", "### 6. " or "**Step 6:" at the start of a line. */
const ITEM = /^[#* ]{0,8}(?:\p{L}{1,10} )?(\d{1,3})(?:[.):](?!\d)|[、：）])/gmu;

/** Where the first item with this number stands in a text, up to the next item. */
export function itemIn(text: string, number: number): Range | undefined {
  let from: number | undefined;
  for (const { 1: label, index } of text.matchAll(ITEM)) {
    if (from !== undefined) return { from, to: index };
    if (Number(label) === number) from = index;
  }
  return from === undefined ? undefined : { from, to: text.length };
}

/** The numbers under which a list would hold what the text calls "the sixth" or "第六个". */
export function ordinalsIn(text: string): number[] {
  return (text.toLowerCase().match(ORDINAL) ?? []).map(
    (word) => Number(word) || 1 + Math.max(ENGLISH.indexOf(word), HAN.indexOf(word), THAI.indexOf(word)),
  );
}
