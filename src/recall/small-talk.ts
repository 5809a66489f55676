import { wordsOf } from './terms.js';

const ENGLISH = `afternoon agree alright amazing appreciate awesome bye cheers continue cool day evening excellent fine go
good goodbye great haha help helpful keep later lol look lot lovely morning nice night perfect proceed really right
see sense sorry sound today tonight welcome well wonderful ahead make`;
const CHINESE = '你好 您好 早上好 晚上好 晚安 再见 继续 不错 很好 太好了 明白 辛苦 感谢 最近 怎么样 今天';
const JAPANESE = 'こんにちは こんばんは おはようございます おやすみなさい お元気 いいですね なるほど 了解 続けて 今日';
const THAI = 'สวัสดี สบายดี ราตรีสวัสดิ์ ดีมาก เลย โอเค ต่อ วันนี้';

const PLEASANTRIES = new Set(wordsOf([ENGLISH, CHINESE, JAPANESE, THAI].join(' ')).flatMap(({ terms }) => terms));
/** "Where did we go?" has no other words, and is a real question. */
const SEEKING = /\b(?:what|which|who|where|when|why)\b|哪|什么|什麼|どこ|いつ|何|ไหน|อะไร/i;

/** Greetings, thanks and words to go on. They match in any long conversation, and need nothing from it. */
export function isSmallTalk(text: string): boolean {
  const terms = wordsOf(text).flatMap((word) => word.terms);
  return terms.length > 0 && terms.every((term) => PLEASANTRIES.has(term)) && !SEEKING.test(text);
}
