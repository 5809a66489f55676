// The thread that runs the model. It answers each text with its vector, in order.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { Tokenizer } from '@huggingface/tokenizers';
import { env, InferenceSession, Tensor } from 'onnxruntime-web';

export interface ThreadData {
  readonly folder: string;
  readonly weights: string;
}

const MOST_TOKENS = 128;
/** A text that the model must spell letter by letter, or has no tokens for, is in a language that it does not know. */
const FOREIGN = { tokensPerCharacter: 0.6, unknownShare: 0.2 } as const;
/** A vector with no direction, which is near nothing. */
const NO_MEANING = [0];

async function serve(port: MessagePort, { folder, weights }: ThreadData): Promise<void> {
  const read = async (name: string): Promise<Record<string, unknown>> =>
    JSON.parse(await readFile(join(folder, name), 'utf8'));
  const config = await read('tokenizer_config.json');
  const tokenizer = new Tokenizer(await read('tokenizer.json'), config);
  const unknown = tokenizer.token_to_id(String(config.unk_token));
  env.wasm.numThreads = 1;
  env.logLevel = 'error';
  const session = await InferenceSession.create(await readFile(weights));

  async function embed(text: string): Promise<number[]> {
    const all: number[] = tokenizer.encode(text).ids;
    const inner = all.slice(1, -1);
    const unknowns = inner.filter((id) => id === unknown).length;
    const isSpelt = inner.length > FOREIGN.tokensPerCharacter * text.length;
    if (isSpelt || unknowns > FOREIGN.unknownShare * inner.length) return NO_MEANING;
    const ids = all.toSpliced(MOST_TOKENS - 1, all.length - MOST_TOKENS);
    const inputs = session.inputNames.map((name) => {
      const values = BigInt64Array.from(ids, (id) => BigInt(name === 'input_ids' ? id : name === 'attention_mask'));
      return [name, new Tensor('int64', values, [1, ids.length])];
    });
    const [states] = Object.values(await session.run(Object.fromEntries(inputs)));
    const size = states?.dims.at(-1) ?? 0;
    // The sum over the tokens has the direction of their mean.
    const vector = new Array<number>(size).fill(0);
    (states?.data as Float32Array | undefined)?.forEach((value, at) => {
      vector[at % size] = (vector[at % size] ?? 0) + value;
    });
    return vector;
  }

  let last = Promise.resolve();
  port.on('message', (text: string) => {
    last = last.then(async () => port.postMessage(await embed(text)));
  });
}

if (parentPort) await serve(parentPort, workerData);
