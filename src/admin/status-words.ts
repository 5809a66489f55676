import type { Status } from '../session/statuses.js';

const EXTENTS = { whole: 'Sent whole', part: 'Sent in part', none: 'Not sent', unknown: 'Unknown' } as const;

const REASONS: Readonly<Record<Status['reason'], string>> = {
  kept: '',
  shortened: 'shortened',
  digest: 'quoted in the digest',
  recalled: 'recalled',
  lookedUp: 'looked up by the model',
  repeated: 'repeated in a later message',
  summary: 'folded under a summary',
  folded: 'folded, with no summary',
  policy: 'dropped by the policy',
  client: 'the client left it out',
  person: 'left out by hand',
  refused: 'the server refused its thinking',
  later: 'arrived after the last prompt',
  unrecorded: 'no record of whether it was sent',
};

/** A message's status, for the inspector and the Markdown export. */
export function wordsFor({ extent, reason }: Status): string {
  const why = extent === 'whole' && reason === 'shortened' ? 'shortened, then recalled' : REASONS[reason];
  return [EXTENTS[extent], why].filter(Boolean).join(': ');
}

export const NOTE_STOOD_HERE =
  'The client put a note here, such as a system message. Only the last prompt keeps notes.';
