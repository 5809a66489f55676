import { hides } from '../context/gauge.js';
import { locate } from '../transcript/fingerprint.js';
import { type Range, subtract } from '../transcript/range.js';
import type { Chat } from './chat.js';
import { type Fitted, fit } from './fit.js';
import { orderFor } from './order.js';
import type { Terms } from './terms.js';

/** A user who chose to wait gets chapters at this fold, and not the digest until the next. */
async function afterWaiting(chat: Chat, fitted: Fitted): Promise<Fitted> {
  const { services, profile, seat, caller } = chat;
  const { checkpoint, layout } = fitted.plan;
  const order = checkpoint && profile.summary.waitMs > 0 ? orderFor(chat, fitted, layout.folds) : undefined;
  if (!order || !services.scribe.hasWork(order, seat.session)) return fitted;
  await seat.update();
  if (seat.fault) return fitted;
  await services.scribe.writeNow(order, AbortSignal.any([caller.signal, AbortSignal.timeout(profile.summary.waitMs)]));
  await seat.refresh();
  return fit(chat, fitted.terms);
}

/** What is left of a chapter whose start the client has dropped will be gone before a new one is of use. */
function worthWriting({ seat }: Chat, { plan, transcript }: Fitted): readonly Range[] {
  const held = seat.isSliding ? locate(transcript, seat.session.chapters).map(({ from }) => from) : [];
  return held.length === 0 ? plan.wanted : subtract(plan.wanted, [{ from: 0, to: Math.min(...held) }]);
}

/** Fits the request, stores a new fold, and orders the chapters that it and the next one need. */
export async function prepare(chat: Chat, terms: Terms): Promise<Fitted> {
  const { services, seat } = chat;
  const fitted = await afterWaiting(chat, await fit(chat, terms));
  const { checkpoint, layout } = fitted.plan;
  const order = orderFor(chat, fitted, worthWriting(chat, fitted));
  const hasWork = order !== undefined && services.scribe.hasWork(order, seat.session);

  if (checkpoint) await seat.fold(checkpoint);
  else if (seat.isAhead || (hasWork && !seat.isStored)) await seat.update();
  seat.leaveTrail();
  if (hasWork && !seat.fault && !(await services.scribe.enqueue(order))) chat.warnings.add('summary_queue_full');
  if (hides(layout) || chat.profile.memory.enabled) services.additions.set(fitted.additions.turn, fitted.additions);
  return fitted;
}
