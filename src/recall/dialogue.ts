import { type Term, termsOf, wordsOf } from '../search/terms.js';

/** "Ann: ", "Ann Lee - ", "**Ann:** ", "<Ann> " or "[10:42] Ann: ". */
const SPEAKER =
  /^(?:\[[^\]\n]{1,60}\]\s{1,2})?[*<]{0,2}(\p{L}{2,20})(?: \p{L}{1,20})?\*{0,2}(?:[:>]\*{0,2} | [-–—] |：)/u;
/** Not after an initial or a title. */
const SENTENCE_END = /(?<=[.!?؟]["”»*]{0,2})(?<!\b(?:[A-Za-z]|Dr|Mrs?|Ms|St|vs)\.)\s|(?<=[。！？\n])/;
/** The mark may be followed by a quote or a smile. */
const QUESTION_MARK = /[?？؟][^\p{L}\p{N}]{0,8}$/u;

/** How people ask without a question mark: in haste, or in a language that needs none. */
const ASKING = [
  /^(?:(?:and|but|so|ok|okay),? )?(?:what|which|who|whose|where|when|why|how|did|does|was|were|is|are)\b[^!.]{0,200}$/i,
  /^(?:please )?(?:tell|show|give) me\b|^(?:please )?(?:list|repeat|quote)\b|^i need (?:the|to know)\b/i,
  /告[诉訴]我|查一下|[吗嗎呢]。?$|什么|什麼|哪|多少|(?:か|っけ|教えて|教えてください)。?$/,
  /อะไร|ไหน|ไหม|ใคร|เมื่อไ|เท่าไ|อย่างไร|ยังไง|ทำไม|กี่|ล่ะ/,
];

/** A command that is put as a question, and is not one to look something up. */
const POLITE_ORDER =
  /^(?:\w+, )?(?:please )?(?:can|could|would|will) you (?!(?:please )?(?:tell|remind|show|list|repeat|quote|find|look|recall|remember|explain|summari[sz]e|give me (?:the|my|our|that|those))\b)(?!.*\b(?:what|which|who|where|when|whether|how)\b)/i;

/** How people say that they mean something from before. */
const POINTING_BACK = [
  /\b(?:remind me(?! to\b)|(?:do|can|if) you (?:remember|recall)|i (?:forgot|forget)|(?:back|return) to (?:the|our|that))\b/i,
  /\b(?:you|we|i)(?:['’]ve| have| had)? (?:said|told you|told me|mentioned|discussed|agreed|decided|suggested|recommended|listed|gave me|gave you|talked about)\b/i,
  /\b(?:earlier|previous) (?:chat|conversation|discussion|message|answer)|\b(?:did|had) (?:i|we)\b|\bearlier\?|\b(?:wh\w+|how)\b[^.!?]{0,200} again\?/i,
  /之前|刚才|剛才|前面|上次|[记記]得|来着|[说說]过|提到|さっき|先ほど|以前|前に|っけ|覚えて|ก่อนหน้า|เมื่อกี้|จำได้|เคยบอก|ที่บอก/,
];

/** What a question about someone's past or affairs has, and one about the world mostly lacks. */
const PERSONAL =
  /\b(?:did|was|were|had|has|have (?:i|we|you)|my|our)\b|我的|我们|我.{0,12}[过過了]|私の|でした|ました|ของ(?:ฉัน|ผม|เรา)/i;

/** How a follow-up question is worded. */
const FOLLOWING = [
  /^¿?(?:and|but|so|then|what about|how about|y|et|und|e|и|а) |^why\W{0,3}$/i,
  /\b(?:ones?|it|that|those|them|else|the (?:rest|others?|former|latter))\b[^.!]{0,20}$/i,
  /^那|呢[?？]?$|^(?:では|じゃあ|それ)|は[?？]$|^แล้ว|ล่ะ/,
];

/** A name in code, a path, an error code or a hash. */
const IDENTIFIER = /\w[_/\\]\w|[a-z]{2}[A-Z]|[A-Za-z]-?\d\d|\w\w\.[a-z]{2}|\d[a-f]+\d/;
/** A capital that no sentence's start explains, or a word in capitals. */
const PROPER_NAME = /(?<=[\p{Ll},] )\p{Lu}\p{Ll}{2,}|\b[A-Z]{3,}\b/gu;

export function speakerOf(text: string): Term | undefined {
  const name = SPEAKER.exec(text)?.[1];
  return name === undefined ? undefined : termsOf(name)[0];
}

export function sentencesOf(text: string): string[] {
  return text
    .split(SENTENCE_END)
    .map((sentence) => sentence.trim())
    .filter(Boolean);
}

export function asks(sentence: string): boolean {
  if (POLITE_ORDER.test(sentence)) return false;
  return QUESTION_MARK.test(sentence) || ASKING.some((pattern) => pattern.test(sentence));
}

export function pointsBack(text: string): boolean {
  return POINTING_BACK.some((pattern) => pattern.test(text));
}

export function opensPointingBack(sentence: string): boolean {
  return POINTING_BACK.some((pattern) => sentence.search(pattern) === 0);
}

export function isPersonal(text: string): boolean {
  return PERSONAL.test(text);
}

export function follows(text: string): boolean {
  return FOLLOWING.some((pattern) => pattern.test(text));
}

export function namesIn(text: string): string[] {
  return text.match(PROPER_NAME) ?? [];
}

export function identifiersIn(text: string): string[] {
  return (text.match(/[\w./\\-]+/g) ?? []).filter((word) => IDENTIFIER.test(word));
}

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
