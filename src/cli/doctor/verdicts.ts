import { grouped } from '../../support/numbers.js';
import { SERVERS } from '../../upstream/servers.js';
import type { ModelInfo } from '../../upstream/upstream.js';
import type { Count } from './count.js';
import { type Finding, fault, note, ok } from './finding.js';

const SMALL_WINDOW = 4096;
/** In a short prompt, a chat template's own text can come to this much. */
const TOLERATED_RATIO = 1.15;
/** No tokenizer is this much thriftier with English. */
const LOWEST_RATIO = 0.6;

export function judgeWindow({ kind, window, served }: ModelInfo): Finding {
  const { label, raiseWindow } = SERVERS[kind];
  if (window === undefined) {
    const advice = "Set PLEAT_CONTEXT_WINDOW to the model's window, in tokens.";
    return fault('Window', `it is unknown, since ${label} does not tell it, so Pleat cannot make prompts fit`, advice);
  }
  if (served !== undefined && window > served) {
    const text = `the config sets ${grouped(window)} tokens, but ${label} serves ${grouped(served)}`;
    return fault('Window', text, `Lower or remove that setting, or raise the server's window. ${raiseWindow}`);
  }
  const source = served === undefined ? 'which the server does not confirm' : `of ${grouped(served)} that are served`;
  const text = `${grouped(window)} tokens, ${served === window ? 'as served' : source}`;
  if (window > SMALL_WINDOW) return ok('Window', text);
  const advice = served !== undefined && served > window ? 'Raise or remove the window in the config.' : raiseWindow;
  return note('Window', `${text}: little of a chat stays word for word`, advice);
}

export function judgeCount({ counted, reported }: Count, { window, served }: ModelInfo): Finding {
  if (reported === undefined) {
    const advice = 'If long chats overflow, set PLEAT_CONTEXT_WINDOW a fifth below the real window.';
    return note('Count', "the server reports no usage, so Pleat's count cannot be checked or corrected", advice);
  }
  const text = `Pleat counts ${grouped(counted)} tokens where the server counts ${grouped(reported)}`;
  const ratio = reported / counted;
  if (ratio < LOWEST_RATIO) {
    const advice = "Raise the server's window, or set PLEAT_CONTEXT_WINDOW to the one that it really has.";
    return fault('Count', `${text}, so the server seems to cut prompts silently`, advice);
  }
  if (ratio <= 1) return ok('Count', text);
  if (ratio <= TOLERATED_RATIO) {
    return note('Count', text, "Nothing to do: Pleat corrects its count from the server's usage in each chat.");
  }
  const risk = `${text}, so a long chat may overflow before Pleat has corrected its count`;
  if (served === undefined || window === undefined) {
    return note('Count', risk, `Set PLEAT_CONTEXT_WINDOW to ${Math.floor(100 / ratio)}% of the real window, or less.`);
  }
  if (window * ratio <= served) return ok('Count', `${text}, and the window in the config leaves room for that`);
  // A little under the measured share, which differs from one text to the next.
  return fault('Count', risk, `Set PLEAT_CONTEXT_WINDOW=${Math.floor((0.95 * served) / ratio)}.`);
}
