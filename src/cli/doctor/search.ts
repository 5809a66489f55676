import type { Settings } from '../../config/schema.js';
import { cacheFolderOf, DEFAULT_MODEL, missingFiles } from '../../search/model/files.js';
import { embeddingSource, LocalModel } from '../../search/model/local-model.js';
import { silentLog } from '../../support/log.js';
import { type Finding, fault, note, ok } from './finding.js';

const ELSE = 'name a folder that holds a model with PLEAT_EMBEDDING_DIR, or set PLEAT_EMBEDDING_MODEL to none';

/** Says whether search goes by meaning too. It loads a model that is there, and downloads none. */
export async function examineSearch(settings: Settings): Promise<Finding> {
  const source = embeddingSource(settings);
  if (source === 'none') return ok('Search', 'by words alone, as the settings ask');
  if (source === 'upstream')
    return ok('Search', `set to go by words and by meaning, with ${settings.embeddingModel} on the upstream`);
  const folder = settings.embeddingDir ?? cacheFolderOf(DEFAULT_MODEL, process.env);
  if (settings.embeddingDir === null && missingFiles(DEFAULT_MODEL, folder).length > 0) {
    const advice = `Pleat downloads it when a chat first needs it, unless HF_HUB_OFFLINE is set. With no network, ${ELSE}.`;
    return note('Search', `by words alone, until ${DEFAULT_MODEL.repository} is in ${folder}`, advice);
  }
  const model = new LocalModel(settings, silentLog());
  const isLoaded = await model.load();
  await model.close();
  if (isLoaded)
    return ok('Search', `by words and, once a chat's vectors are made, by meaning, with the model in ${folder}`);
  const remedy = settings.embeddingDir === null ? `Delete ${folder} to have it downloaded again` : 'Mend that folder';
  return fault('Search', `by words alone, since the model cannot be loaded: ${model.fault}`, `${remedy}, or ${ELSE}.`);
}
