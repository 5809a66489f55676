import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { FindingView } from '../../server/admin/memory.js';
import type { SessionView } from '../../server/admin/sessions.js';
import { counted } from '../../support/numbers.js';
import { read } from '../common/api.js';
import { Button } from '../common/button.js';
import { ask } from '../common/dialog.js';
import { Field } from '../common/fields.js';
import { Empty, Fault, Pager } from '../common/parts.js';
import { useResource } from '../common/resource.js';
import { folderPath, pageLink } from './paths.js';

const PAGE = 100;
const TONES: Record<string, string> = {
  contradiction: 'bad',
  unreadable: 'bad',
  'broken-link': 'warn',
  'front-matter': 'warn',
};

export function Lint({ owner }: { owner: string }): VNode {
  const path = `${folderPath(owner)}/lint`;
  const [run, setRun] = useState(0);
  const { data, error } = useResource<FindingView[]>(path, { body: {}, revision: `${run}` });
  const lastModel = useResource<SessionView[]>('/sessions?limit=1').data?.[0]?.latest?.model;
  const [withModel, setWithModel] = useState<FindingView[]>();
  const [offset, setOffset] = useState(0);
  const findings = withModel ?? data;
  if (!findings) return <Fault error={error} />;

  function checkAgain(): void {
    setWithModel(undefined);
    setOffset(0);
    setRun(run + 1);
  }

  function askForModel(): void {
    ask({
      title: 'Look for contradictions',
      text: "A model compares pages on the same subject, one request for each pair. The pages go to that model's server.",
      fields: <Field label="Model" name="model" value={lastModel ?? ''} required />,
      action: 'Check',
      done: 'The model has compared the pages.',
      async run(values, { signal }) {
        const found = await read<FindingView[]>('POST', path, { model: values('model') }, signal);
        setWithModel(found.toSorted((a, b) => Number(b.kind === 'contradiction') - Number(a.kind === 'contradiction')));
        setOffset(0);
      },
    });
  }

  return (
    <>
      <div class="toolbar small">
        <div class="row tight">
          <Button onClick={checkAgain}>Check again</Button>
          <Button onClick={askForModel}>Look for contradictions</Button>
        </div>
        {findings.length <= PAGE && <span class="muted">{counted(findings.length, 'finding')}</span>}
        <Pager offset={offset} size={PAGE} total={findings.length} onChange={setOffset} />
      </div>
      {findings.length === 0 && (
        <Empty title="All is in order">
          <p>There are no orphans, stale pages or broken links.</p>
        </Empty>
      )}
      <ul class="list findings scrolls">
        {findings.slice(offset, offset + PAGE).map(({ kind, path: page, detail }) => (
          <li key={page + detail} class="row">
            <span class={`badge ${TONES[kind] ?? ''}`}>{kind.replace('-', ' ')}</span>
            <a href={pageLink(owner, page)}>{page}</a>
            <span class="muted text">{detail}</span>
          </li>
        ))}
      </ul>
    </>
  );
}
