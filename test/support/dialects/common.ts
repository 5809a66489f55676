import { textOf } from '../chats.js';

/** The fields by which tests follow a message through the proxy. */
export const marksOf = (object) =>
  Object.fromEntries(Object.entries(object).filter(([name]) => /^x_|^extra_/.test(name)));

export const partsOf = ({ content }) =>
  Array.isArray(content) ? content : content ? [{ type: 'text', text: content }] : [];
export const thoughtOf = (message) =>
  message.reasoning_content ?? partsOf(message).find(({ thinking }) => thinking)?.thinking;
export const saidIn = (message) => textOf({ content: partsOf(message).filter(({ type }) => type === 'text') });
export const fragments = (text) => text?.match(/.{1,7}/gsu) ?? [];

export const callOf = (id, name, json, more = {}) => ({
  ...marksOf(more),
  id,
  type: 'function',
  function: { name, arguments: json },
});
export const toolOf = (name, description, parameters) => ({
  type: 'function',
  function: { name, description, parameters },
});
export const imageOf = (url) => ({ type: 'image_url', image_url: { url } });
export const eventOf = (data) => `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`;

export function refuse(why) {
  throw new Error(why);
}
