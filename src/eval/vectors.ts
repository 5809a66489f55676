/** Vectors on disk, so that a text is embedded once however many runs read it. */

import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import envPaths from 'env-paths';
import { open } from 'lmdb';
import type { Logger } from 'pino';
import type { Settings } from '../config/schema.js';
import { embeddingSource, LocalModel } from '../search/model/local-model.js';
import { upstreamEmbed } from '../search/upstream-embed.js';
import { type Embed, type Embedder, vectorName } from '../search/vectors.js';
import { Cache } from '../support/cache.js';
import { Upstreams } from '../upstream/upstreams.js';

const USUAL_VECTORS_FOLDER = join(envPaths('pleat', { suffix: '' }).cache, 'vectors');

export interface OpenEmbedder extends Embedder {
  close(): Promise<void>;
}

/** `embedder`, asked only for texts that `folder` has no vector of. Several processes may share a folder. */
function withVectorsOnDisk(embedder: Embedder, folder = USUAL_VECTORS_FOLDER): OpenEmbedder {
  // A vector gives away much of its text.
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const disk = open<number[], string>({ path: folder, noSubdir: false });
  const keyOf = (text: string): string => vectorName(embedder.model, text);

  const embed: Embed = async (texts, signal) => {
    const vectors = new Map(texts.map((text) => [text, disk.get(keyOf(text))]));
    const missing = [...vectors.keys()].filter((text) => !vectors.get(text));
    // Pleat's own model keeps the process alive only for a single text.
    const batches = embedder.local ? missing.map((text) => [text]) : [missing].filter(({ length }) => length > 0);
    const writes: Promise<unknown>[] = [];
    for (const batch of batches) {
      const made = await embedder.embed(batch, signal);
      for (const [at, text] of batch.entries()) {
        const vector = made[at];
        if (!vector?.length) throw new Error('The embedding model did not give a vector for each text.');
        vectors.set(text, vector);
        writes.push(disk.put(keyOf(text), vector));
      }
    }
    await Promise.all(writes);
    return texts.map((text) => vectors.get(text) ?? []);
  };
  return { ...embedder, embed, close: () => disk.close() };
}

async function openLocal(settings: Settings, log: Logger): Promise<OpenEmbedder> {
  const model = new LocalModel(settings, log);
  if (!(await model.load())) throw new Error(`the embedding model cannot be loaded: ${model.fault}`);
  return { ...model.embedder, close: () => model.close() };
}

function openOnUpstream(model: string, settings: Settings, log: Logger): OpenEmbedder {
  const upstreams = new Upstreams({ settings, log, cache: new Cache() });
  const embed: Embed = async (texts, signal) => upstreamEmbed(await upstreams.forModel(model), model)(texts, signal);
  return { model, embed, close: () => upstreams.close() };
}

/** The embedding model that `settings` name, ready for use, with its vectors kept in `folder`. */
export async function openEmbedder(settings: Settings, log: Logger, folder?: string): Promise<OpenEmbedder> {
  if (embeddingSource(settings) === 'none')
    throw new Error('search by meaning needs a model, and embeddingModel is none');
  const { embeddingModel: name } = settings;
  const model = name === null ? await openLocal(settings, log) : openOnUpstream(name, settings, log);
  const kept = withVectorsOnDisk(model, folder);
  return { ...kept, close: () => model.close().finally(kept.close) };
}
