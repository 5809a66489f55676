import type { Chapter } from '../../compaction/chapter.js';
import { label } from '../../messages/range.js';
import type { Opened } from '../../session/sessions.js';
import { grouped } from '../../support/numbers.js';
import { harmless, oneLine, table } from '../terminal.js';

/** A session in a list. */
export interface Entry {
  readonly id: string;
  readonly key: string;
  readonly tenant: string;
  readonly title: string;
  readonly model: string | null;
  readonly messages: number;
  readonly requests: number;
  readonly lastUsedAt: string;
}

const TITLE_CHARACTERS = 48;

/** Local time, as 2026-03-01 14:05. */
const timeOf = (at: number | string): string =>
  new Date(at).toLocaleString('sv-SE', { dateStyle: 'short', timeStyle: 'short' });

export function nameOf({ session }: Opened): string {
  return oneLine(`the session "${session.id}" of the tenant "${session.tenant}"`);
}

export function entryOf({ key, session, usage }: Opened): Entry {
  return {
    id: session.id,
    key,
    tenant: session.tenant,
    title: usage.title,
    model: usage.latest?.model ?? null,
    messages: usage.shelf?.length ?? 0,
    requests: usage.totals.requests,
    lastUsedAt: new Date(usage.lastUsedAt || session.createdAt).toJSON(),
  };
}

export function listOf(sessions: readonly Opened[]): string {
  const rows = sessions
    .map(entryOf)
    .map(({ id, key, tenant, lastUsedAt, messages, title }) => [
      id || key,
      tenant,
      timeOf(lastUsedAt),
      grouped(messages),
      [...title].slice(0, TITLE_CHARACTERS).join(''),
    ]);
  return table([['ID', 'TENANT', 'LAST USED', 'MESSAGES', 'TITLE'], ...rows]);
}

function latestRows({ session, usage: { latest } }: Opened): string[][] {
  if (!latest) return [];
  const { model, policy, profile, window, promptTokens, completionTokens, checkpoint } = latest;
  const used = grouped(promptTokens + completionTokens);
  const folds = session.checkpoints.find(({ id }) => id === checkpoint)?.folds ?? [];
  return [
    ['Model', model],
    ['Mode', `${profile} (policy ${policy})`],
    ['Context', window === null ? `${used} tokens, in an unknown window` : `${used} of ${grouped(window)} tokens`],
    ['Folded', folds.map(label).join(', ') || 'nothing'],
  ];
}

function summaryOf(chapter: Chapter): string {
  const { kind, title, story, origin, draft } = chapter;
  const notes = `${origin === 'person' ? ' (by a person)' : ''}${draft ? ' (draft)' : ''}`;
  const heading = `${kind === 'arc' ? 'Arc' : 'Chapter'} ${label(chapter)}${notes}${title && `: ${oneLine(title)}`}`;
  return `${heading}\n${harmless(story).replace(/^/gm, '  ')}`;
}

export function detailsOf(opened: Opened): string {
  const { id, key, tenant, title, messages, requests, lastUsedAt } = entryOf(opened);
  const { tokensIn, tokensSent } = opened.usage.totals;
  const rows = [
    ['Session', id],
    ['Key', key],
    ['Tenant', tenant],
    ['Title', title],
    ['Last used', timeOf(lastUsedAt)],
    ['Messages', `${grouped(messages)} stored`],
    ['Requests', `${grouped(requests)}, with ${grouped(tokensIn)} tokens received and ${grouped(tokensSent)} sent`],
    ...latestRows(opened),
  ];
  const chapters = opened.session.chapters.toSorted((a, b) => a.from - b.from || b.to - a.to);
  return [table(rows), ...chapters.map(summaryOf)].join('\n\n');
}
