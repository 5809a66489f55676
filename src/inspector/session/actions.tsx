import type { VNode } from 'preact';
import type { Numbers } from '../../admin/ranges.js';
import type { SessionView } from '../../server/admin/sessions.js';
import { change, download, read } from '../common/api.js';
import { ask, type Question, resumable, type Values } from '../common/dialog.js';
import { Field, TextField } from '../common/fields.js';
import { report } from '../common/notices.js';
import { goTo } from '../common/route.js';
import { changeOrAsk, questionOf } from './edit.js';
import { pathOf } from './figures.js';

/** The dialogs that act on a whole session, or on a range of it. */

export function NoteField(): VNode {
  return (
    <TextField label="What the summary must keep (optional)" name="note" rows={2} hint="Every price and deadline" />
  );
}

export function RangeFields({ first, last }: Numbers): VNode {
  return (
    <div class="pair">
      <Field label="First message" name="first" value={first} required />
      <Field label="Last message" name="last" value={last} required />
    </div>
  );
}

export function rangeAndNote(values: Values): Numbers & { note: string } {
  return { first: Number(values('first')), last: Number(values('last')), note: values('note') };
}

function compacting(session: SessionView): Question {
  return questionOf({
    title: 'Compact now',
    text: 'Folds all but the most recent turns, and waits for the model to summarise them.',
    fields: <NoteField />,
    action: 'Compact',
    done: 'Compacted.',
    path: `${pathOf(session)}/compact`,
    body: (values) => ({ note: values('note') }),
  });
}

export function filing(path: string, range: Numbers): Question {
  return questionOf({
    item: `${path} ${range.first}-${range.last}`,
    title: 'File a range',
    text: 'Folds these messages into one chapter, however much room there is.',
    fields: (
      <>
        <RangeFields {...range} />
        <NoteField />
        <TextField label="Your own summary (optional)" name="story" hint="Leave it blank for the model to write" />
      </>
    ),
    action: 'File',
    done: 'Filed.',
    path,
    body: (values) => ({ ...rangeAndNote(values), story: values('story').trim() || undefined }),
  });
}

/** Proposes the least range around a message that can be filed. */
export function askToFileFrom(session: SessionView, number: number): void {
  report(
    read<Numbers>('GET', `${pathOf(session)}/foldable?number=${number}`).then((range) => askToFile(session, range)),
  );
}

function binding(session: SessionView, range: Numbers): Question {
  return questionOf({
    title: 'Bind an arc',
    text: 'The model writes one shorter summary from the chapters that fill this range. They stay stored under it.',
    fields: (
      <>
        <RangeFields {...range} />
        <NoteField />
      </>
    ),
    action: 'Bind',
    done: 'Bound.',
    path: `${pathOf(session)}/bind`,
    body: rangeAndNote,
  });
}

export const askToCompact = resumable('compact', compacting);
export const askToFile = resumable('file', (session: SessionView, range: Numbers) =>
  filing(`${pathOf(session)}/file`, range),
);
export const askToBind = resumable('bind', binding);

export function toggleLeftOut(session: SessionView, number: number, isLeftOut: boolean): void {
  const action = isLeftOut ? 'Put back' : 'Leave out';
  void changeOrAsk({
    title: `${action} #${number}?`,
    action,
    done: isLeftOut ? 'Put back.' : 'Left out.',
    method: 'PUT',
    path: `${pathOf(session)}/left-out/${number}`,
    body: () => ({ leftOut: !isLeftOut }),
  });
}

export function askToExport(session: SessionView): void {
  ask({
    title: 'Export this session',
    fields: (
      <>
        <label class="check">
          <input type="radio" name="format" value="markdown" defaultChecked /> Markdown, to read
        </label>
        <label class="check">
          <input type="radio" name="format" value="json" /> JSON, to import into another Pleat
        </label>
      </>
    ),
    action: 'Download',
    run(values) {
      const format = values('format');
      return download(
        `${pathOf(session)}/export?format=${format}`,
        `pleat-${session.key}.${format === 'json' ? 'json' : 'md'}`,
      );
    },
  });
}

export function askToDelete(session: SessionView): void {
  ask({
    title: `Delete “${session.title || session.id}”?`,
    text: [
      `Pleat forgets the messages, summaries and edits of the session ${session.id}, and this cannot be undone.`,
      "Their text can stay in the store's file until that space is used again.",
      'Memory pages and the chat in your client stay as they are.',
    ].join(' '),
    action: 'Delete',
    isDestructive: true,
    done: 'Session deleted.',
    run: () => change('DELETE', pathOf(session)).then(() => goTo()),
  });
}
