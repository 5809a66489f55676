import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { MemoryView, SaveView } from '../../server/admin/review.js';
import { change } from '../common/api.js';
import { Button } from '../common/button.js';
import { report } from '../common/notices.js';
import { Ago, Empty } from '../common/parts.js';
import type { Resource } from '../common/resource.js';
import { goTo } from '../common/route.js';
import { useStill } from '../common/still.js';
import { folderPath } from './paths.js';

const MOST_CARDS = 3;

const nameOf = ({ owner, id, atMs }: SaveView): string => `${owner} ${id} ${atMs}`;

function decide({ owner, id, version }: SaveView, decision: 'keep' | 'reject'): void {
  const done = decision === 'reject' ? 'The page is deleted.' : undefined;
  report(change('POST', `${folderPath(owner)}/saves/${id}/${decision}`, { version }), done);
}

function Save({ save }: { save: SaveView }): VNode {
  function open(): void {
    decide(save, 'keep');
    goTo('memory', save.owner, 'pages', save.path);
  }
  return (
    <>
      <div>
        <small class="muted">
          Saved to memory{save.owner !== 'anonymous' && ` for ${save.ownerName}`} · <Ago at={save.atMs} />
        </small>
        <h3 dir="auto">{save.title}</h3>
      </div>
      <p class="text" dir="auto">
        {save.excerpt}
      </p>
      <div class="row tight small">
        <Button onClick={open}>Open</Button>
        <Button onClick={() => decide(save, 'keep')}>Keep</Button>
        <Button onClick={() => decide(save, 'reject')}>Reject</Button>
      </div>
    </>
  );
}

/** The bar's animation is the card's clock, and the style sheet pauses all while one has the pointer or the focus. */
function Card({ save, onOver }: { save: SaveView; onOver(): void }): VNode {
  const wasSeen = useRef(false);
  const see = (): void => {
    wasSeen.current = true;
  };
  function end(): void {
    if (wasSeen.current) decide(save, 'keep');
    onOver();
  }
  return (
    <article class="toast save stack" aria-label={`Saved: ${save.title}`} onPointerMove={see} onFocusIn={see}>
      <Save save={save} />
      <div class="countdown" onAnimationEnd={end} />
    </article>
  );
}

/** A card for each save that comes while the page is open. One that nobody touched stays in the list. */
export function SaveCards({ memory }: { memory: Resource<MemoryView> }): VNode {
  const saves = memory.data?.saves ?? [];
  const [past, setPast] = useState(() => new Set(saves.map(nameOf)));
  const fresh = saves.filter((save) => !past.has(nameOf(save))).reverse();
  const [cards, list] = useStill(memory, fresh, nameOf);
  return (
    <div class="cards" aria-live="polite" ref={list}>
      {cards.slice(0, MOST_CARDS).map((save) => (
        <Card key={nameOf(save)} save={save} onOver={() => setPast((old) => new Set([...old, nameOf(save)]))} />
      ))}
    </div>
  );
}

export function Saves(props: { memory: Resource<MemoryView>; saves: readonly SaveView[] }): VNode {
  const [saves, list] = useStill(props.memory, props.saves, nameOf);
  return (
    <div class="sheet stack" ref={list}>
      {saves.length === 0 && (
        <Empty title="You have seen every save in this folder">
          <p>What the model saves while nobody looks is listed here.</p>
        </Empty>
      )}
      {saves.map((save) => (
        <article key={nameOf(save)} class="summary stack" aria-label={save.title}>
          <Save save={save} />
        </article>
      ))}
    </div>
  );
}
