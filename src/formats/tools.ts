import { z } from 'zod';
import { listIn, parseJson } from '../support/json.js';
import type { ChatRequest, ClientTool } from './format.js';

const functionSchema = z.object({
  type: z.string().optional().catch(undefined),
  name: z.string().catch(''),
  description: z.string().optional().catch(undefined),
  parameters: z.looseObject({}).optional().catch(undefined),
});
const specSchema = functionSchema.extend({
  tools: z.array(functionSchema.extend({ type: z.literal('function') })).catch([]),
});

/** Every `name` in a value, since the formats nest their choice of tools in different ways. */
function namesIn(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) =>
    key === 'name' && typeof inner === 'string' ? inner : namesIn(inner),
  );
}

/** `specOf` finds a tool's type, name, description and parameters, wherever its format keeps them. */
export function readTools(
  { tools, tool_choice }: ChatRequest['fields'],
  specOf: (tool: Record<string, unknown>) => object,
): Pick<ChatRequest, 'tools' | 'toolList' | 'namedTools'> {
  const written = listIn(tools);
  const values = written.map((json) => Object(JSON.parse(json)));
  const toolList = written.map((json, at): ClientTool => {
    const { type = 'function', tools, ...spec } = specSchema.parse(specOf(values[at]));
    const members = type === 'namespace' ? tools : [];
    return { ...spec, json, members, isDeferrable: spec.name !== '' && (type === 'function' || members.length > 0) };
  });
  return {
    tools: values.length > 0 ? JSON.stringify(values) : '',
    toolList,
    namedTools: namesIn(parseJson(tool_choice ?? 'null')),
  };
}
