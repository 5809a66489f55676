import type { VNode } from 'preact';
import type { SummaryView } from '../../admin/views.js';
import type { Fact } from '../../compaction/chapter.js';
import { lineOf } from '../../compaction/fact-line.js';
import type { SessionView } from '../../server/admin/sessions.js';
import { Button } from '../common/button.js';
import { type Question, resumable, type Values } from '../common/dialog.js';
import { Check, Field, TextField } from '../common/fields.js';
import { rangeOf } from '../common/format.js';
import { filing, NoteField, RangeFields, rangeAndNote } from './actions.js';
import { askToChange, changeOrAsk, questionOf } from './edit.js';
import { pathOf } from './figures.js';

function factOf(line: string): Fact {
  const [, subject = '', value = line] = /^(.{1,60}?): (.*\S.*)$/.exec(line) ?? [];
  return { subject, value };
}

const linesOf = (text: string): string[] => text.split('\n').filter((line) => line.trim() !== '');
const nameOf = (summary: SummaryView): string => `${summary.kind} ${rangeOf(summary)}`;
const filePathOf = (summaryPath: string): string => summaryPath.replace(/\/summaries\/.*/, '/file');

function ContentFields({ summary, needsStory }: { summary: SummaryView; needsStory: boolean }): VNode {
  return (
    <>
      <Field label="Title" name="title" value={summary.title} />
      <TextField label="Summary" name="story" value={summary.story} rows={7} required={needsStory} isPriced />
      <TextField
        label="Key facts, one on a line"
        name="facts"
        value={summary.facts.map(lineOf).join('\n')}
        hint="Budget: €150"
      />
      <TextField label="Topics, one on a line" name="topics" value={summary.topics.join('\n')} rows={2} />
      <TextField label="Where things stood" name="state" value={summary.state} rows={2} />
    </>
  );
}

const contentOf = (values: Values): object => ({
  title: values('title'),
  story: values('story'),
  facts: linesOf(values('facts')).map(factOf),
  topics: linesOf(values('topics')),
  state: values('state'),
});

/** For the text of a summary that has gone. */
function asNewChapter(path: string, summary: SummaryView): Question {
  return questionOf({
    title: 'Save as a new chapter',
    fields: (
      <>
        <RangeFields {...summary} />
        <ContentFields summary={summary} needsStory />
      </>
    ),
    action: 'Save',
    done: 'Saved.',
    path: filePathOf(path),
    body: (values) => ({ ...rangeAndNote(values), ...contentOf(values) }),
  });
}

function editing(path: string, summary: SummaryView): Question {
  // A chapter may have only facts, and those can be corrected without making up a story.
  const needsStory = summary.story !== '';
  return questionOf({
    version: summary.version,
    title: `Edit ${nameOf(summary)}`,
    text: 'The model never overwrites what you save.',
    fields: <ContentFields summary={summary} needsStory={needsStory} />,
    action: 'Save',
    done: 'Saved.',
    method: 'PATCH',
    path,
    body: (values) => ({ ...contentOf(values), ...(!needsStory && !values('story').trim() && { story: undefined }) }),
    instead: asNewChapter(path, summary),
  });
}

function rewriting(path: string, summary: SummaryView): Question {
  const source = summary.kind === 'arc' ? 'its chapters' : 'the original messages';
  return questionOf({
    version: summary.version,
    title: `Rewrite ${nameOf(summary)}`,
    text: `The model writes it again from ${source}.`,
    fields: <NoteField />,
    action: 'Rewrite',
    done: 'Rewritten.',
    path: `${path}/rewrite`,
    body: (values) => ({ note: values('note') }),
    instead: filing(filePathOf(path), summary),
  });
}

function moving(path: string, summary: SummaryView): Question {
  return questionOf({
    version: summary.version,
    title: `Change the range of ${nameOf(summary)}`,
    text: 'Messages that it no longer covers stay folded until you bring them back.',
    fields: (
      <>
        <RangeFields {...summary} />
        <Check label="Have the model write it again" name="rewrite" isChecked={summary.origin === 'model'} />
      </>
    ),
    action: 'Change',
    done: 'Changed.',
    path: `${path}/range`,
    body: (values) => ({ ...rangeAndNote(values), rewrite: values('rewrite') !== '' }),
  });
}

const askToEdit = resumable('edit summary', editing);
const askToRewrite = resumable('rewrite', rewriting);
const askToMove = resumable('change range', moving);

function askToRevert(path: string, summary: SummaryView): void {
  const back =
    summary.kind === 'arc' ? 'the summaries that it bound' : 'the original messages, for as long as they fit';
  askToChange({
    version: summary.version,
    title: `Revert ${nameOf(summary)}?`,
    text: `Deletes this summary, and brings back ${back}.`,
    action: 'Revert',
    isDestructive: true,
    done: 'Reverted.',
    path: `${path}/revert`,
  });
}

function decide(path: string, summary: SummaryView, action: 'Approve' | 'Reject'): void {
  void changeOrAsk({
    version: summary.version,
    title: `${action} ${nameOf(summary)}?`,
    action,
    done: action === 'Approve' ? 'Approved.' : 'Rejected.',
    path: `${path}/${action.toLowerCase()}`,
  });
}

export function SummaryActions({ session, summary }: { session: SessionView; summary: SummaryView }): VNode {
  const path = `${pathOf(session)}/summaries/${summary.id}`;
  const isDraft = summary.status === 'draft';
  const lacksMessages = session.messages === 0;
  return (
    <div class="row tight small">
      {isDraft && (
        <>
          <Button kind="primary" onClick={() => decide(path, summary, 'Approve')}>
            Approve
          </Button>
          <Button onClick={() => decide(path, summary, 'Reject')}>Reject</Button>
        </>
      )}
      <Button onClick={() => askToEdit(path, summary)}>Edit</Button>
      <Button disabled={lacksMessages} onClick={() => askToRewrite(path, summary)}>
        Rewrite
      </Button>
      <Button disabled={lacksMessages} onClick={() => askToMove(path, summary)}>
        Change range
      </Button>
      {!isDraft && <Button onClick={() => askToRevert(path, summary)}>Revert</Button>}
    </div>
  );
}
