import { Ollama } from 'ollama';
import { callOf, fragments, imageOf, marksOf, partsOf, refuse, saidIn, thoughtOf } from './common.js';

const callsOf = ({ tool_calls }) =>
  tool_calls?.map((made) => ({
    ...marksOf(made),
    function: { name: made.function.name, arguments: JSON.parse(made.function.arguments) },
  }));

export const ollama = {
  id: 'ollama',
  route: '/api/chat',
  streamType: 'application/x-ndjson',

  write({ messages, max_tokens, stream = false, options = {}, ...fields }) {
    const wire = messages.map((message) => {
      const images = partsOf(message).flatMap(({ image_url }) => image_url?.url.split(',')[1] ?? []);
      const said = { content: saidIn(message), thinking: thoughtOf(message), tool_calls: callsOf(message) };
      return { ...marksOf(message), role: message.role, ...said, ...(images.length > 0 && { images }) };
    });
    return { ...fields, stream, options: { ...options, num_predict: max_tokens }, messages: wire };
  },

  read({ messages, stream = true, ...fields }) {
    let open = [];
    const all = messages.map(({ content, images, thinking, tool_calls, ...message }) => {
      if (typeof content !== 'string') refuse('content must be a string');
      if (tool_calls?.some((made) => typeof made.function.arguments !== 'object'))
        refuse('arguments must be an object');
      const calls = tool_calls?.map((made, at) =>
        callOf(`call${at}`, made.function.name, JSON.stringify(made.function.arguments), made),
      );
      open = calls?.map(({ id }) => id) ?? open;
      return {
        ...message,
        content: images ? [{ type: 'text', text: content }, ...images.map(imageOf)] : content,
        reasoning_content: thinking,
        ...(calls && { tool_calls: calls }),
        ...(message.role === 'tool' && { tool_call_id: open.shift() }),
      };
    });
    // The Python SDK sends an empty list, which Ollama takes.
    const tools = fields.tools?.length ? fields.tools : undefined;
    return { ...fields, tools, stream, max_tokens: fields.options?.num_predict, messages: all };
  },

  reply(message, { stream, prompt, written }) {
    const line = (said, more = { done: false }) =>
      JSON.stringify({ model: 'tiny', message: { role: 'assistant', content: '', ...said }, ...more });
    const done = { done: true, done_reason: message.finish ?? 'stop', prompt_eval_count: prompt, eval_count: written };
    const [thinking, tool_calls] = [thoughtOf(message), callsOf(message)];
    if (!stream) return [line({ content: message.content ?? '', thinking, tool_calls }, done)];
    const said = [
      ...fragments(thinking).map((thinking) => ({ thinking })),
      ...fragments(message.content).map((content) => ({ content })),
    ];
    return [...said.map((piece) => line(piece)), ...(tool_calls ? [line({ tool_calls })] : []), line({}, done)].map(
      (text) => `${text}\n`,
    );
  },

  streamedError: (error) => `${JSON.stringify({ error })}\n`,

  async ask(host, body, headers) {
    const reply = await new Ollama({ host, headers }).chat(body);
    const chunks = [];
    for await (const chunk of body.stream ? reply : [reply]) chunks.push(chunk);
    const calls = chunks
      .flatMap(({ message }) => message.tool_calls ?? [])
      .map((made) => [made.function.name, made.function.arguments]);
    return { text: chunks.map(({ message }) => message.content).join(''), calls, written: chunks.at(-1).eval_count };
  },
};
