import type { VNode } from 'preact';
import type { ProposalView } from '../../server/admin/review.js';
import { change } from '../common/api.js';
import { Button } from '../common/button.js';
import { type Question, resumable } from '../common/dialog.js';
import { Field, TextField } from '../common/fields.js';
import { report } from '../common/notices.js';
import { Ago, Empty, Fault } from '../common/parts.js';
import type { Resource } from '../common/resource.js';
import { useStill } from '../common/still.js';
import { asNewPage } from './page-dialogs.js';
import { folderPath } from './paths.js';

const ACCEPTED = 'Saved as a page.';

function accepting(owner: string, path: string, { title, content }: ProposalView): Question {
  return {
    title: 'Edit and accept',
    item: path,
    fields: (
      <>
        <Field label="Title" name="title" value={title} required />
        <TextField label="Content" name="content" value={content} rows={5} required />
      </>
    ),
    action: 'Accept',
    done: ACCEPTED,
    instead: asNewPage(owner, title, content),
    run: (values) => change('POST', `${path}/accept`, { title: values('title'), content: values('content') }),
  };
}

const askToAccept = resumable('accept proposal', accepting);

export function Proposals({ owner, proposals }: { owner: string; proposals: Resource<ProposalView[]> }): VNode {
  const [rows, list] = useStill(proposals, proposals.data ?? [], ({ id }) => id);
  if (!proposals.data) return <Fault error={proposals.error} />;
  return (
    <div class="sheet stack" ref={list}>
      {rows.length === 0 && (
        <Empty title="Nothing waits for you">
          <p>
            With <code>memory.propose</code> the summariser's facts wait here, and with <code>memory.review</code> the
            model's saves.
          </p>
        </Empty>
      )}
      {rows.map((proposal) => {
        const path = `${folderPath(owner)}/proposals/${proposal.id}`;
        return (
          <article key={proposal.id} class="summary stack" aria-label={proposal.title}>
            <div>
              <h3 dir="auto">{proposal.title}</h3>
              <small class="muted">
                From the {proposal.source === 'model' ? 'model' : 'summariser'} · <Ago at={proposal.atMs} />
              </small>
            </div>
            <p class="text" dir="auto">
              {proposal.content}
            </p>
            <div class="row tight small">
              <Button kind="primary" onClick={() => report(change('POST', `${path}/accept`), ACCEPTED)}>
                Accept
              </Button>
              <Button onClick={() => askToAccept(owner, path, proposal)}>Edit</Button>
              <Button onClick={() => report(change('POST', `${path}/reject`), 'Rejected.')}>Reject</Button>
            </div>
          </article>
        );
      })}
    </div>
  );
}
