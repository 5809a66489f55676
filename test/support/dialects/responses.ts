import OpenAI from 'openai';
import { callOf, eventOf, fragments, imageOf, marksOf, partsOf, refuse, saidIn, thoughtOf, toolOf } from './common.js';

const inputOf = ({ image_url, ...part }) =>
  image_url ? { type: 'input_image', image_url: image_url.url } : { ...part, type: 'input_text' };
const contentOf = (content) => (Array.isArray(content) ? content.map(inputOf) : content);
const readContent = (content) =>
  Array.isArray(content)
    ? content.map((part) => (part.image_url ? imageOf(part.image_url) : { ...part, type: 'text' }))
    : content;

function itemsOf(message) {
  const { role, content, tool_call_id, tool_calls = [] } = message;
  if (role === 'tool') return [{ type: 'function_call_output', call_id: tool_call_id, output: contentOf(content) }];
  if (role !== 'assistant') return [{ role, content: contentOf(content) }];
  const [thought, text] = [thoughtOf(message), saidIn(message)];
  return [
    ...(thought
      ? [
          {
            type: 'reasoning',
            id: 'rs_1',
            summary: [{ type: 'summary_text', text: thought }],
            encrypted_content: 'c2ln',
          },
        ]
      : []),
    ...(text
      ? [{ type: 'message', id: 'msg_1', role, content: [{ type: 'output_text', text, annotations: [] }] }]
      : []),
    ...tool_calls.map((made) => ({
      ...marksOf(made),
      type: 'function_call',
      id: `fc_${made.id}`,
      call_id: made.id,
      ...made.function,
    })),
  ];
}

function eventsOf(item, output_index) {
  const place = { item_id: item.id, output_index };
  const [part] = item.content ?? [];
  const inPart = { ...place, content_index: 0 };
  return [
    {
      type: 'response.output_item.added',
      output_index,
      item: { ...item, ...(part ? { content: [] } : item.call_id && { arguments: '' }) },
    },
    ...(part ? [{ type: 'response.content_part.added', ...inPart, part: { ...part, text: '' } }] : []),
    ...fragments(part?.text).map((delta) => ({ type: 'response.output_text.delta', ...inPart, delta })),
    ...fragments(item.arguments).map((delta) => ({ type: 'response.function_call_arguments.delta', ...place, delta })),
    { type: 'response.output_item.done', output_index, item },
  ];
}

export const responses = {
  id: 'responses',
  route: '/v1/responses',

  write({ messages, tools, max_tokens, ...fields }) {
    const hasInstructions = messages[0].role === 'system';
    const input = messages
      .slice(Number(hasInstructions))
      .flatMap((message) => itemsOf(message).map((item) => ({ ...marksOf(message), ...item })));
    const specs = tools?.map((tool) => ({ type: 'function', ...tool.function }));
    return {
      ...fields,
      max_output_tokens: max_tokens,
      instructions: hasInstructions ? messages[0].content : undefined,
      input,
      tools: specs,
    };
  },

  read({ instructions, input, tools, max_output_tokens, ...fields }) {
    const all = instructions ? [{ role: 'system', content: instructions }] : [];
    const items = typeof input === 'string' ? [{ role: 'user', content: input }] : input;
    const isModels = (item) =>
      item?.role === 'assistant' || item?.type === 'reasoning' || item?.type === 'function_call';
    for (const [at, item] of items.entries()) {
      const kind = item.role === 'assistant' ? /^output_/ : /^input_/;
      if (item.role && partsOf(item).some(({ type }) => Array.isArray(item.content) && !kind.test(type)))
        refuse(`item ${at} has a wrong part`);
      if (item.type === 'reasoning' && (!isModels(items[at + 1]) || items[at + 1].type === 'reasoning'))
        refuse(`Item 'rs_1' of type 'reasoning' was provided without its required following item.`);
      const { extra_content, ...marks } = marksOf(item);
      if (item.type === 'function_call_output')
        all.push({ ...marks, role: 'tool', tool_call_id: item.call_id, content: readContent(item.output) });
      else if (!isModels(item)) all.push({ ...marks, role: item.role, content: readContent(item.content) });
      else {
        if (!isModels(items[at - 1])) all.push({ ...marks, role: 'assistant', content: null });
        const message = all.at(-1);
        if (item.summary) message.reasoning_content = item.summary[0].text;
        if (item.role) message.content = readContent(item.content);
        if (item.call_id)
          message.tool_calls = [
            ...(message.tool_calls ?? []),
            callOf(item.call_id, item.name, item.arguments, { extra_content }),
          ];
      }
    }
    return {
      ...fields,
      max_tokens: max_output_tokens,
      messages: all,
      tools: tools?.map((tool) => toolOf(tool.name, tool.description, tool.parameters)),
    };
  },

  reply(message, { stream, prompt, written }) {
    const output = itemsOf({ ...message, role: 'assistant' });
    const status = message.finish === 'length' ? 'incomplete' : 'completed';
    const usage = { input_tokens: prompt, output_tokens: written, total_tokens: prompt + written };
    const response = { id: 'resp_test', object: 'response', model: 'tiny', status, error: null, output, usage };
    if (!stream) return [JSON.stringify(response)];
    const opening = {
      type: 'response.created',
      response: { ...response, status: 'in_progress', output: [], usage: null },
    };
    const events = [opening, ...output.flatMap(eventsOf), { type: `response.${status}`, response }];
    return events.map((event, sequence_number) => eventOf({ ...event, sequence_number }));
  },

  streamedError: (message) =>
    eventOf({ type: 'response.failed', response: { status: 'failed', error: { code: 'invalid_prompt', message } } }),

  async ask(origin, { stream, ...body }, defaultHeaders) {
    const client = new OpenAI({ baseURL: `${origin}/v1`, apiKey: 'none', maxRetries: 0, defaultHeaders });
    const events = [];
    const streamed = () =>
      client.responses
        .stream(body)
        .on('event', (event) => events.push(event))
        .finalResponse();
    const { output, usage } = await (stream ? streamed() : client.responses.create(body));
    if (events.some(({ sequence_number }, at) => sequence_number !== at))
      refuse('the events are not numbered in order');
    // Codex reads the items as they come, and the SDK those of the last event.
    const done = events
      .filter(({ type }) => type === 'response.output_item.done')
      .map(({ output_index, item }) => [output_index, item.id]);
    if (stream && String(done) !== String(output.map(({ id }, at) => [at, id])))
      refuse('the streamed items are not the final ones');
    const calls = output.filter(({ call_id }) => call_id).map((made) => [made.name, JSON.parse(made.arguments)]);
    return { text: output.map(({ content }) => content?.[0].text ?? '').join(''), calls, written: usage.output_tokens };
  },
};
