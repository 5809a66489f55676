/** What is wrong with a request to the admin API, in sentences that the inspector can show as they are. */

import type { FastifyError, FastifySchemaCompiler } from 'fastify';
import { z } from 'zod';
import { ApiError } from '../../support/api-error.js';
import { counted, grouped } from '../../support/numbers.js';

/** Room for the largest memory page, as JSON. */
export const BODY_BYTES = 4 * 2 ** 20;
const MOST_FAULTS = 3;

const KINDS: Readonly<Record<string, string>> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a JSON object',
  record: 'a JSON object',
};
const UNITS: Readonly<Record<string, string>> = { string: 'character', array: 'item' };

const listed = (values: readonly unknown[]): string =>
  new Intl.ListFormat('en', { type: 'disjunction' }).format(values.map((value) => JSON.stringify(value)));

function bounded(origin: string, relation: string, limit: number | bigint): string {
  const [unit, count] = [UNITS[origin], Number(limit)];
  return unit ? `must have ${relation} ${counted(count, unit)}` : `must be ${relation} ${grouped(count)}`;
}

/** The end of a sentence about a field. A schema's own message, which has this form too, comes before it. */
function demandOf(issue: z.core.$ZodRawIssue): string {
  if (issue.input === undefined) return 'is missing';
  switch (issue.code) {
    case 'invalid_type':
      return `must be ${KINDS[issue.expected] ?? issue.expected}`;
    case 'too_big':
      return bounded(issue.origin, issue.inclusive ? 'at most' : 'less than', issue.maximum);
    case 'too_small':
      if (issue.origin === 'string' && issue.minimum === 1) return 'must not be blank';
      return bounded(issue.origin, issue.inclusive ? 'at least' : 'more than', issue.minimum);
    case 'invalid_value':
      return `must be ${listed(issue.values)}`;
    case 'invalid_union':
      return Array.isArray(issue.options) ? `must be ${listed(issue.options)}` : 'is not valid';
    case 'invalid_format':
      return `must match ${issue.pattern ?? issue.format}`;
    case 'unrecognized_keys':
      return `has no field ${listed(issue.keys.slice(0, MOST_FAULTS))}`;
    default:
      return 'is not valid';
  }
}

function sentenceOf({ path, message }: z.core.$ZodIssue, part: string): string {
  const noun = part === 'body' ? 'field' : 'parameter';
  return `The ${path.length > 0 ? `${noun} "${z.core.toDotPath(path)}"` : part} ${message}.`;
}

/** Checks one part of a request against its route's schema. */
export const compileValidator: FastifySchemaCompiler<z.ZodType> = ({ schema, httpPart = 'body' }) => {
  return (input: unknown) => {
    const { data, error } = schema.safeParse(input, { error: demandOf });
    if (!error) return { value: data };
    const sentences = error.issues.slice(0, MOST_FAULTS).map((issue) => sentenceOf(issue, httpPart));
    const param = z.core.toDotPath(error.issues[0]?.path ?? []) || null;
    return { error: new ApiError(400, 'bad_request', sentences.join(' '), param) };
  };
};

/** The refusal of a body that never reached its schema. Undefined for any other error. */
export function bodyFaultOf({ code, statusCode = 400 }: FastifyError): ApiError | undefined {
  if (code === 'FST_ERR_CTP_BODY_TOO_LARGE') {
    return new ApiError(413, 'body_too_large', `The body must have at most ${grouped(BODY_BYTES)} bytes.`);
  }
  if (!code?.startsWith('FST_ERR_CTP_')) return undefined;
  return new ApiError(statusCode, 'bad_request', 'The body must be JSON, sent as application/json.');
}
