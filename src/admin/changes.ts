import type { Range } from '../messages/range.js';
import { amended } from '../session/edits.js';
import { decode, encode } from '../session/encoding.js';
import { screened } from '../session/left-out.js';
import { folderOf, type Session } from '../session/session.js';
import { boundToChat } from '../session/sources.js';
import {
  type Difference,
  differenceName,
  differenceOf,
  differenceSchema,
  KEPT_CHANGES,
  undone,
  versionOf,
} from '../session/undo.js';
import type { Changes } from '../store/store.js';
import { Refusal } from '../support/api-error.js';
import { type EditContext, noSession, withSession } from './context.js';
import { effectsOf, note } from './effects.js';
import type { ChangeView, Outcome } from './views.js';

/** The one way by which a person's decision reaches a session: foreseen or stored, and then taken back. */

export interface Decision {
  /** For the list of changes. */
  readonly title: string;
  /** Gets the session as it is by then, and may be called more than once. It gives the same one to change nothing. */
  change(session: Session): Session;
  /** The messages that the person pointed at. */
  readonly range?: Range;
  /** What no record shows, such as why the model wrote nothing. */
  readonly warnings?: readonly string[];
  /** It puts back what there was, so nothing that it does is a surprise. */
  readonly isUndo?: boolean;
}

const undoPath = (key: string, edition: number): string => `/sessions/${key}/changes/${edition}/undo`;

/** The records that a decision leaves. A preview and the change itself both come through here. */
function decided({ received, transcript }: EditContext, session: Session, { change, isUndo }: Decision): Session {
  // What an undo brings back keeps the sources that it had.
  if (isUndo) return { ...screened(change(session), transcript, () => false), edition: session.edition + 1 };
  const after = amended(session, change);
  if (after === session) return session;
  const known = new Set(session.chapters.map(versionOf));
  return screened(boundToChat(session, after, received), transcript, (summary) => !known.has(versionOf(summary)));
}

async function outcomeOf(context: EditContext, before: Session, after: Session, decision: Decision): Promise<Outcome> {
  const { range, warnings = [], isUndo } = decision;
  const found =
    after === before
      ? [note('Nothing changes.')]
      : await effectsOf(withSession(context, before), withSession(context, after), range);
  const texts = (isWarning: boolean): string[] =>
    found.flatMap((one) => ((one.isWarning && !isUndo) === isWarning ? one.text : []));
  return { warning: [...warnings, ...texts(true)].join(' ') || null, effects: texts(false), undo: null };
}

/** What `carryOut` would answer. It stores nothing. */
export function foresee(context: EditContext, decision: Decision): Promise<Outcome> {
  return outcomeOf(context, context.session, decided(context, context.session, decision), decision);
}

/** Stores the change and what takes it back, in one write. */
export async function carryOut(context: EditContext, decision: Decision): Promise<Outcome> {
  const { services, key, transcript } = context;
  let before = context.session;
  const change = (now: Session | undefined): Session | undefined => {
    before = now ?? before;
    return now && decided(context, now, decision);
  };
  const records = (_: unknown, after: Session): Changes => ({
    [differenceName(after.edition)]: encode(differenceOf(before, after, transcript, decision.title)),
  });
  const after = await services.sessions.update(key, change, { records });
  if (!after) throw noSession();
  const outcome = await outcomeOf(context, before, after, decision);
  return { ...outcome, undo: after === before ? null : undoPath(key, after.edition) };
}

async function differencesOf({ services, key }: EditContext): Promise<Difference[]> {
  const names = Array.from({ length: KEPT_CHANGES }, (_, edition) => differenceName(edition));
  const texts = await services.store.read(folderOf(key), names);
  return texts.flatMap((text) => decode(differenceSchema, text) ?? []).sort((a, b) => b.edition - a.edition);
}

/** The newest first. */
export async function listChanges(context: EditContext): Promise<ChangeView[]> {
  const { key, session, transcript } = context;
  return (await differencesOf(context)).map((difference) => {
    const { edition, atMs, title } = difference;
    return {
      id: `${edition}`,
      atMs,
      title,
      undo: undone(session, transcript, difference) ? undoPath(key, edition) : null,
    };
  });
}

export const TOO_OLD = 'That change is too old to be undone.';
export const OVERTAKEN = 'That change is undone already, or a later one is in the way. Undo the later one first.';

export async function undoChange(context: EditContext, edition: number): Promise<Decision> {
  const difference = (await differencesOf(context)).find((one) => one.edition === edition);
  if (!difference) throw new Refusal('missing', TOO_OLD);
  const change = (session: Session): Session => {
    const before = undone(session, context.transcript, difference);
    if (!before) throw new Refusal('conflict', OVERTAKEN);
    return before;
  };
  return { title: undoTitle(difference.title), change, isUndo: true };
}

/** To undo an undo is to redo. */
export function undoTitle(title: string): string {
  const [, verb, rest = title] = /^(Undo|Redo): (.*)/s.exec(title) ?? [];
  return `${verb === 'Undo' ? 'Redo' : 'Undo'}: ${rest}`;
}
