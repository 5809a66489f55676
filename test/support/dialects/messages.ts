import { randomUUID } from 'node:crypto';
import Anthropic from '@anthropic-ai/sdk';
import { callOf, eventOf, fragments, imageOf, marksOf, partsOf, refuse, thoughtOf, toolOf } from './common.js';

const blockOf = ({ image_url, ...part }) =>
  image_url ? { ...part, type: 'image', source: { type: 'url', url: image_url.url } } : part;
const partOf = ({ source, ...block }) => (source ? imageOf(source.url) : block);

function blocksOf(message) {
  const thinking = thoughtOf(message);
  return [
    ...(thinking ? [{ type: 'thinking', thinking, signature: 'c2ln' }] : []),
    ...partsOf(message)
      .filter(({ type, text }) => type !== 'thinking' && text !== '')
      .map(blockOf),
    ...(message.tool_calls ?? []).map((made) => ({
      ...marksOf(made),
      type: 'tool_use',
      id: made.id,
      name: made.function.name,
      input: JSON.parse(made.function.arguments),
    })),
  ];
}

function eventsOf(block, index) {
  const field = { text: 'text', thinking: 'thinking', tool_use: 'partial_json' }[block.type];
  const opening = block.input ? { input: {} } : { [field]: '', ...(block.signature && { signature: '' }) };
  const type = block.input ? 'input_json_delta' : `${field}_delta`;
  const deltas = fragments(block[field] ?? JSON.stringify(block.input)).map((piece) => ({ type, [field]: piece }));
  if (block.signature) deltas.push({ type: 'signature_delta', signature: block.signature });
  return [
    { type: 'content_block_start', index, content_block: { ...block, ...opening } },
    ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
    { type: 'content_block_stop', index },
  ];
}

export const messages = {
  id: 'messages',
  route: '/v1/messages',

  write({ messages: all, tools, ...fields }) {
    const hasSystem = all[0].role === 'system';
    const wire = [];
    for (const message of all.slice(Number(hasSystem))) {
      const { role, tool_call_id, content } = message;
      const blocks =
        role === 'tool'
          ? [{ ...marksOf(message), type: 'tool_result', tool_use_id: tool_call_id, content }]
          : blocksOf(message);
      const joins =
        wire.at(-1)?.content.at(-1)?.type === 'tool_result' &&
        (role === 'tool' || (role === 'user' && !('x_at' in message)));
      if (joins) wire.at(-1).content.push(...blocks);
      else
        wire.push(role === 'tool' ? { role: 'user', content: blocks } : { ...marksOf(message), role, content: blocks });
    }
    const specs = tools?.map(({ function: { parameters, ...spec } }) => ({ ...spec, input_schema: parameters }));
    return {
      ...fields,
      max_tokens: fields.max_tokens ?? 256,
      system: hasSystem ? all[0].content : undefined,
      messages: wire,
      tools: specs,
    };
  },

  read({ system, messages: wire, tools, ...fields }) {
    const all = system ? [{ role: 'system', content: system }] : [];
    for (const [at, message] of wire.entries()) {
      const blocks = partsOf(message);
      const of = (type) => blocks.filter((block) => block.type === type);
      const results = of('tool_result');
      const asked = partsOf(wire[at - 1] ?? {}).filter(({ type }) => type === 'tool_use');
      if (blocks.length === 0 || of('text').some(({ text }) => !text.trim())) refuse(`message ${at} has empty content`);
      if (results.some((result, place) => blocks[place] !== result)) refuse('tool results must come first');
      if (asked.length !== results.length) refuse('each call must be answered in the very next message');
      all.push(
        ...results.map((result) => ({
          ...marksOf(result),
          role: 'tool',
          tool_call_id: result.tool_use_id,
          content: result.content,
        })),
      );
      const content = blocks.filter(({ type }) => type === 'text' || type === 'image').map(partOf);
      const calls = of('tool_use').map((made) => callOf(made.id, made.name, JSON.stringify(made.input), made));
      const said = {
        content,
        reasoning_content: of('thinking')[0]?.thinking,
        ...(calls.length > 0 && { tool_calls: calls }),
      };
      if (blocks.length > results.length) all.push({ ...marksOf(message), role: message.role, ...said });
    }
    if (fields.thinking?.budget_tokens >= fields.max_tokens)
      refuse('max_tokens must be greater than thinking.budget_tokens');
    return {
      ...fields,
      messages: all,
      tools: tools?.map((tool) => toolOf(tool.name, tool.description, tool.input_schema)),
    };
  },

  reply(message, { stream, prompt, written }) {
    const content = blocksOf(message);
    const stop_reason = message.finish === 'length' ? 'max_tokens' : message.tool_calls ? 'tool_use' : 'end_turn';
    const usage = { input_tokens: 3, cache_read_input_tokens: prompt - 3, output_tokens: written };
    const whole = {
      id: `msg_${randomUUID()}`,
      type: 'message',
      role: 'assistant',
      model: 'tiny',
      content,
      stop_reason,
      usage,
    };
    if (!stream) return [JSON.stringify(whole)];
    return [
      {
        type: 'message_start',
        message: { ...whole, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
      },
      { type: 'ping' },
      ...content.flatMap(eventsOf),
      { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: written } },
      { type: 'message_stop' },
    ].map(eventOf);
  },

  streamedError: (message) => eventOf({ type: 'error', error: { type: 'invalid_request_error', message } }),

  async ask(origin, { stream, ...body }, defaultHeaders) {
    const client = new Anthropic({
      baseURL: origin,
      apiKey: 'none',
      authToken: null,
      maxRetries: 0,
      timeout: 60_000,
      defaultHeaders,
    });
    const { content, usage, stop_reason } = await (stream
      ? client.messages.stream(body).finalMessage()
      : client.messages.create(body));
    const calls = content.filter(({ type }) => type === 'tool_use').map(({ name, input }) => [name, input]);
    if ((stop_reason === 'tool_use') !== calls.length > 0) refuse(`${calls.length} calls end in ${stop_reason}`);
    return { text: content.map(({ text }) => text ?? '').join(''), calls, written: usage.output_tokens };
  },
};
