import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { causeOf, codeOf, decode } from '../config/files.js';
import type { Limits } from '../config/schema.js';
import type { WireFormat } from '../formats/format.js';
import { formatOfBody } from '../formats/index.js';
import type { Message } from '../messages/message.js';
import type { Counter } from '../tokens/counter.js';

const questionSchema = z.object({
  question: z.string().trim().min(1),
  answer: z.union([z.string(), z.number().transform(String)]),
  evidence: z.array(z.int().min(0)).min(1),
});

const fileSchema = z.looseObject({
  messages: z.array(z.unknown()).min(1).optional(),
  tools: z.array(z.unknown()).nullish(),
  questions: z.array(questionSchema).nullish(),
});

export type Question = z.output<typeof questionSchema>;

/** A conversation to measure on, with questions about it. */
export interface Sample {
  readonly file: string;
  readonly messages: readonly Message[];
  /** As JSON, or '' for none. */
  readonly tools: string;
  readonly questions: readonly Question[];
}

async function sampleOf(file: string, limits: Limits, format: WireFormat | undefined): Promise<Sample> {
  const { data, error } = fileSchema.safeParse(JSON.parse(decode(await readFile(file))));
  if (!data) {
    const [{ path, message } = { path: [], message: 'not a conversation' }] = error.issues;
    throw new Error(path.length > 0 ? `${z.core.toDotPath(path)}: ${message}` : 'it must be an object with "messages"');
  }
  const body = JSON.stringify({ ...data, tools: data.tools ?? undefined, questions: undefined });
  const { messages, tools } = await (format ?? formatOfBody(body)).readRequest(Buffer.from(body), limits);
  if (!messages.some(({ role }) => role === 'user')) throw new Error('it has no user message');
  const questions = data.questions ?? [];
  for (const [at, { evidence }] of questions.entries()) {
    const stray = evidence.find((index) => index >= messages.length);
    if (stray === undefined) continue;
    throw new Error(
      `questions[${at}].evidence: there is no message ${stray}. They run from 0 to ${messages.length - 1}`,
    );
  }
  return { file, messages, tools, questions };
}

async function filesIn(folder: string): Promise<string[]> {
  try {
    // Hidden files are an editor's or a file system's, such as the `._` twins that macOS leaves.
    const names = (await readdir(folder)).filter((name) => /^[^.].*\.json$/i.test(name));
    return names.sort().map((name) => join(folder, name));
  } catch (error) {
    if (codeOf(error) === 'ENOTDIR') return [folder];
    throw new Error(`${folder}: ${codeOf(error) === 'ENOENT' ? 'there is no such folder' : causeOf(error)}`);
  }
}

/** Every conversation in a folder, or the one in a file. All are checked before any is played. */
export async function readSamples(folder: string, limits: Limits, format?: WireFormat): Promise<Sample[]> {
  const files = await filesIn(folder);
  if (files.length === 0) throw new Error(`${folder}: it holds no .json file`);
  const samples: Sample[] = [];
  for (const file of files) {
    try {
      samples.push(await sampleOf(file, limits, format));
    } catch (error) {
      throw new Error(`${file}: ${error instanceof SyntaxError ? 'it is not JSON: ' : ''}${causeOf(error)}`);
    }
  }
  return samples;
}

/** With at most `most` questions, spread evenly, since files often list them by kind or by date. */
export function thinned(sample: Sample, most: number): Sample {
  const { questions } = sample;
  const step = Math.min(1, most / questions.length);
  const isKept = (at: number): boolean => at === 0 || Math.floor(at * step) > Math.floor((at - 1) * step);
  return { ...sample, questions: questions.filter((_, at) => isKept(at)) };
}

/** Where `truncate` cuts depends on the question's length. In this order the cut moves least, so a server's cache holds. */
export function shortestFirst(sample: Sample, counter: Counter): Sample {
  const tokensOf = ({ question }: Question): number => counter.text(question);
  return { ...sample, questions: sample.questions.toSorted((a, b) => tokensOf(a) - tokensOf(b)) };
}
