import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { PromptView } from '../../admin/views.js';
import type { SessionView } from '../../server/admin/sessions.js';
import { download, read } from '../common/api.js';
import { Button } from '../common/button.js';
import { Choice } from '../common/fields.js';
import { report } from '../common/notices.js';
import { Empty, Fault, Pager } from '../common/parts.js';
import { useResource } from '../common/resource.js';
import { pathOf } from './figures.js';
import { Message, WHOLE } from './message.js';

const PAGE = 100;
const CHARACTERS = 8000;

type Sent = PromptView['messages'][number];

/** The last forwarded prompt, as it was sent. */
export function Prompt({ session }: { session: SessionView }): VNode {
  const path = pathOf(session);
  const [offset, setOffset] = useState(0);
  const [form, setForm] = useState('text');
  const query = `offset=${offset}&limit=${PAGE}&characters=${CHARACTERS}`;
  const { data, error } = useResource<PromptView>(`${path}/prompt?${query}`, { revision: session.revision });
  if (error?.status === 404) {
    return (
      <Empty title="No prompt to show">
        <p>{error.message}</p>
      </Empty>
    );
  }
  if (!data) return <Fault error={error} />;

  const inForm = (sent: Sent): Sent =>
    form === 'text' ? sent : { ...sent, text: sent.json, characters: sent.jsonCharacters };
  async function readWhole(at: number): Promise<string> {
    const { messages } = await read<PromptView>('GET', `${path}/prompt?offset=${at}&${WHOLE}`);
    return messages.map(inForm)[0]?.text ?? '';
  }
  return (
    <>
      <div class="toolbar small">
        <div class="row tight">
          <Choice label="Show" options={['text', 'JSON']} value={form} onChange={setForm} />
          <Button onClick={() => report(download(`${path}/export?format=prompt`, 'prompt.json'))}>Download</Button>
        </div>
        <Pager offset={offset} size={PAGE} total={data.length} onChange={setOffset} />
      </div>
      <div class="sheet" key={offset}>
        <details class="fields">
          <summary class="muted">The request's other fields</summary>
          <pre>{data.fields}</pre>
        </details>
        {data.messages.map((sent, at) => (
          <Message key={at} message={inForm(sent)} isCode={form !== 'text'} readWhole={() => readWhole(offset + at)}>
            {sent.number === null && sent.role !== 'system' && (
              <span class="badge good">added or changed by Pleat</span>
            )}
          </Message>
        ))}
      </div>
    </>
  );
}
