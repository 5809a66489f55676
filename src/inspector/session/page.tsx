import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { LayoutView } from '../../admin/views.js';
import type { StatusView } from '../../server/admin/overview.js';
import type { SessionView } from '../../server/admin/sessions.js';
import { change } from '../common/api.js';
import { Button } from '../common/button.js';
import { Changes } from '../common/changes.js';
import { shownRevision } from '../common/dialog.js';
import { Choice } from '../common/fields.js';
import { report } from '../common/notices.js';
import { Ago, Empty, Fault, Tabs } from '../common/parts.js';
import { type Resource, useResource } from '../common/resource.js';
import { linkTo } from '../common/route.js';
import { useStill } from '../common/still.js';
import { askToCompact, askToDelete, askToExport } from './actions.js';
import { Chart } from './chart.js';
import { pathOf } from './figures.js';
import { Prompt } from './prompt.js';
import { Ring } from './ring.js';
import { Summaries } from './summaries.js';
import { Transcript } from './transcript.js';
import { Usage } from './usage.js';

const TABS = { transcript: 'Transcript', summaries: 'Summaries', prompt: 'Last prompt', changes: 'Changes' };

function Heading({ session, status }: { session: SessionView; status: StatusView }): VNode {
  const { title, id, tenant, latest, profile, modes } = session;
  const setProfile = (name: string): void =>
    report(change('PATCH', pathOf(session), { profile: name || null }), 'Mode changed.');
  return (
    <div class="heading">
      <div>
        <h1 class="clipped" dir="auto">
          {title || id}
        </h1>
        <p class="muted clipped">
          {[id, tenant !== 'anonymous' && tenant, latest?.model, latest && `policy ${latest.policy}`]
            .filter(Boolean)
            .join(' · ')}
          {' · '}
          <Ago at={session.lastUsedAt} />
        </p>
      </div>
      <div class="row">
        {modes.asked && <span class="badge warn">the client's header sets {modes.asked}</span>}
        <Choice
          label="Mode"
          options={['', ...status.profiles]}
          nameOf={(name) => name || `default (${modes.usual})`}
          value={profile ?? ''}
          isSaved
          onChange={setProfile}
        />
        <Button onClick={() => askToExport(session)}>Export</Button>
        <Button onClick={() => askToDelete(session)}>Delete</Button>
        <Button kind="primary" disabled={session.messages === 0} onClick={() => askToCompact(session)}>
          Compact now
        </Button>
      </div>
    </div>
  );
}

function StillSummaries({ session, layout }: { session: SessionView; layout: Resource<LayoutView> }): VNode {
  const [summaries, list] = useStill(layout, layout.data?.summaries ?? [], ({ id }) => id);
  return (
    <div class="contents" ref={list}>
      {layout.data && <Summaries session={session} layout={{ ...layout.data, summaries: [...summaries] }} />}
    </div>
  );
}

export function SessionPage(props: { status: StatusView; sessionKey: string; tab: string | undefined }): VNode {
  const { status, sessionKey } = props;
  const tab = props.tab && Object.hasOwn(TABS, props.tab) ? props.tab : 'transcript';
  const path = `/sessions/${encodeURIComponent(sessionKey)}`;
  const { data: session, error } = useResource<SessionView>(path, { live: true });
  const layout = useResource<LayoutView>(session ? `${path}/layout` : null, { revision: session?.revision });
  useEffect(() => shownRevision.set(session?.revision), [session?.revision]);
  if (error?.status === 404) {
    return (
      <Empty title="This session is gone">
        <p>
          It was deleted, or has expired. <a href={linkTo()}>See all sessions</a>
        </p>
      </Empty>
    );
  }
  if (!session) return <Fault error={error} />;

  const tabs = Object.entries(TABS).map(([name, label]) => ({
    label,
    href: linkTo('sessions', sessionKey, name),
    isCurrent: name === tab,
    count: name === 'summaries' ? session.drafts : 0,
  }));
  return (
    <>
      <Heading session={session} status={status} />
      <div class="session">
        <section class="card reader">
          <Tabs label="Views" tabs={tabs} />
          <Fault error={layout.error} />
          {tab === 'transcript' && layout.data && <Transcript session={session} layout={layout.data} status={status} />}
          {tab === 'summaries' && <StillSummaries session={session} layout={layout} />}
          {tab === 'prompt' && <Prompt session={session} />}
          {tab === 'changes' && <Changes path={path} revision={session.revision} />}
          {/* Last, since they come and go by themselves, and must not move what is above them. */}
          {layout.data?.rest && tab === 'summaries' && <p class="banner warn">{layout.data.rest}</p>}
          {layout.data?.isForecast && tab !== 'changes' && (
            <p class="banner">
              {tab === 'prompt'
                ? 'This was sent before your latest change, which applies from the next request.'
                : 'Shown with your changes, as the next request is expected to go.'}
            </p>
          )}
        </section>
        <aside class="gauges" aria-label="Figures">
          {session.latest && <Ring latest={session.latest} />}
          <Chart session={session} />
          <Usage session={session} />
        </aside>
      </div>
    </>
  );
}
