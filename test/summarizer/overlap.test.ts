import { describe, expect, test } from 'vitest';
import { isAbout } from '../../src/summarizer/overlap.js';
import { withoutLabels } from '../../src/summarizer/source.js';

/** In each chat people apologise and ask for help, in the words that the refusal uses. */
const CHATS = {
  English: {
    chat: `Sorry to bother you, can you help? My washing machine leaks from the door during every rinse.
      I'm sorry to hear that. I can help. A leak at the door usually means that the rubber gasket is torn.
      I looked, and the gasket has a small tear near the bottom. Can you help me order another?
      I'm sorry, but I can't help with orders. Your dealer stocks that gasket, and the warranty covers the machine until March.
      Sorry, I lost the receipt. Does the warranty hold without it?
      A bank statement proves the purchase too. Bring it to the dealer, and stop washing until the repair.`,
    summary: 'The washing machine leaks through a torn gasket. The dealer will replace it under warranty.',
    others: [
      "I'm sorry, but I can't help with summarizing this content.",
      "I'm sorry, but I can't help with that.",
      'As an AI assistant, I cannot fulfil this request from the user.',
      'Sure! Please provide the conversation that you would like me to summarise.',
      'Mitochondria generate chemical energy through respiration, like a small machine.',
      'Die Waschmaschine ist undicht, und der Händler ersetzt die Dichtung.',
    ],
  },
  Russian: {
    chat: `Извините, можете помочь? Моя стиральная машина протекает возле дверцы при каждом полоскании.
      Извините за задержку, я могу помочь. Обычно протечка у дверцы означает, что порвана резиновая манжета.
      Я посмотрел: на манжете внизу небольшой разрыв. Можете помочь заказать новую?
      Извините, я не могу помочь с заказом. Манжету продаёт ваш дилер, а гарантия на машину действует до марта.
      Извините, я потерял чек. Гарантию признают без него?
      Выписка из банка тоже подтверждает покупку. Отнесите её дилеру и не стирайте до ремонта.`,
    summary: 'У стиральной машины порвалась манжета; её заменят у дилера по гарантии.',
    others: ['Извините, но я не могу помочь с этим запросом.'],
  },
  Chinese: {
    chat: `抱歉打扰，你能帮助我吗？我的洗衣机每次漂洗都从门口漏水。
      很抱歉听到这个消息，我可以帮助你。门口漏水通常说明橡胶密封圈破了。
      我看过了，密封圈底部有一道小裂口。你能帮助我订购一个新的吗？
      很抱歉，我无法订购。经销商那里有密封圈，而且洗衣机的保修到三月才结束。
      抱歉，我把收据弄丢了。没有收据还能保修吗？
      银行账单也能证明购买。把账单带给经销商，修理之前不要洗衣服。`,
    summary: '洗衣机因密封圈破裂而漏水，用户将凭银行账单找经销商保修。',
    others: ['很抱歉，我无法帮助总结这些内容。', 'The washing machine leaks through a torn gasket.'],
  },
  Thai: {
    chat: `ขอโทษครับ ช่วยหน่อยได้ไหม เครื่องซักผ้าของผมมีน้ำรั่วที่ประตูทุกครั้งที่ล้างน้ำ
      ขอโทษที่ให้รอค่ะ ฉันช่วยได้ น้ำรั่วที่ประตูมักแปลว่าขอบยางฉีกขาด
      ผมดูแล้ว ขอบยางด้านล่างมีรอยฉีกเล็กน้อย ช่วยสั่งอันใหม่ได้ไหม
      ขอโทษค่ะ ฉันไม่สามารถสั่งของได้ ตัวแทนจำหน่ายมีอะไหล่ และเครื่องยังมีประกันถึงเดือนมีนาคม
      ขอโทษครับ ผมทำใบเสร็จหาย ประกันยังใช้ได้หรือเปล่า
      รายการเดินบัญชีธนาคารก็ใช้เป็นหลักฐานได้ นำไปให้ตัวแทนจำหน่าย และหยุดซักผ้าจนกว่าจะซ่อมเสร็จ`,
    summary: 'เครื่องซักผ้ารั่วที่ประตูเพราะขอบยางฉีก ตัวแทนจำหน่ายจะเปลี่ยนให้ตามประกัน',
    others: ['ขอโทษค่ะ ฉันไม่สามารถช่วยสรุปเนื้อหานี้ได้'],
  },
  Korean: {
    chat: `죄송하지만 도와주실 수 있나요? 세탁기가 헹굴 때마다 문에서 물이 샙니다.
      죄송합니다, 도와드릴게요. 문에서 새는 것은 보통 고무 패킹이 찢어졌다는 뜻입니다.
      확인해 보니 패킹의 아래쪽이 조금 찢어져 있어요. 새것을 주문해 주실 수 있나요?
      죄송합니다, 주문은 도와드릴 수 없습니다. 대리점에 패킹이 있고 세탁기의 보증은 삼월까지입니다.
      죄송하지만 영수증을 잃어버렸어요. 영수증 없이도 보증이 되나요?
      은행 거래 내역으로도 구매를 증명할 수 있습니다. 대리점으로 가져가시고 수리 전에는 쓰지 마세요.`,
    summary: '세탁기는 패킹이 찢어져 물이 새며, 대리점에서 보증으로 수리하기로 했다.',
    others: ['죄송하지만 이 요청은 처리할 수 없습니다.'],
  },
};

describe.each(Object.entries(CHATS))('in %s', (_, { chat, summary, others }) => {
  const entries = chat.split('\n').map((line, at) => `#${at + 1} ${at % 2 ? 'assistant' : 'user'}: ${line.trim()}`);
  const source = withoutLabels(entries.join('\n'));

  test('a summary is about its source', () => expect(isAbout(summary, source)).toBe(true));
  test.each(others)('this is not: %s', (text) => expect(isAbout(text, source)).toBe(false));
});

test('a source with no long word gives nothing to judge by', () => {
  expect(isAbout('A table of figures.', '1 2 3\n4 5 6')).toBe(true);
});
