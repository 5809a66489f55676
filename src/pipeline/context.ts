import { UNKNOWN_WINDOW } from '../compaction/budget.js';
import type { Profile } from '../config/profile.js';
import { stringsIn } from '../formats/content.js';
import type { ChatRequest } from '../formats/format.js';
import { type Conversation, conversationOf } from '../messages/conversation.js';
import { withCallsRead } from '../messages/text-calls.js';
import { withoutMovingNotes } from '../session/endings.js';
import { openSession, type SessionHandle } from '../session/handle.js';
import type { Reservation } from '../support/byte-budget.js';
import { type Counter, counterFor, OVERHEAD } from '../tokens/counter.js';
import { standingHeaders } from '../upstream/headers.js';
import type { Destination } from '../upstream/send.js';
import type { ModelInfo, Upstream } from '../upstream/upstream.js';
import type { Client } from './client.js';
import { type Command, takeCommands } from './commands.js';
import { chooseProfile, type Options, profileOfModel } from './options.js';
import type { Services } from './services.js';

export interface Caller extends Client {
  /** Set where the request names its own server, and the model does not decide. */
  readonly upstream?: Upstream | undefined;
  readonly query: string | undefined;
  /** Aborted when the client hangs up. */
  readonly signal: AbortSignal;
}

export type Warning =
  | NonNullable<SessionHandle['fault']>
  | 'silent_cut'
  | 'window_lowered'
  | 'summary_queue_full'
  | 'history_on_server'
  | 'message_folded'
  | 'memory_tool_withheld'
  | 'rules_broken'
  | 'tools_left_out';

/** One request, with all that was looked up for it. */
export interface RequestContext {
  readonly services: Services;
  readonly caller: Caller;
  readonly request: ChatRequest;
  readonly reservation: Reservation;
  readonly options: Options;
  readonly upstream: Upstream;
  readonly info: ModelInfo;
  readonly profile: Profile;
  /** The profile of the key, the model or the upstream, else the default. */
  readonly usualProfile: string;
  readonly counter: Counter;
  /** The request as it came. */
  readonly tokensIn: number;
  /** This request's access to its session. */
  readonly handle: SessionHandle;
  readonly command: Command | undefined;
  /** What the client sent, without commands. */
  readonly sent: Conversation;
  /** The same, after the stored messages that the client has dropped. */
  readonly whole: Conversation;
  readonly warnings: Set<Warning>;
  /** The names of the deferred tools that the model has asked for during this request. */
  readonly loadedTools: Set<string>;
  /** It makes a fold that is nearly due, as the rehearsal of a chat's next request does. */
  readonly isAhead?: boolean;
}

/** What is known of a request before its session and its model are looked up. */
export type Arrival = Pick<RequestContext, 'services' | 'caller' | 'request' | 'reservation' | 'options' | 'upstream'>;

/** These hold words that no model reads, and that may change with every request. */
const UNREAD_FIELDS = ['tool_choice', 'metadata', 'reasoning', 'thinking'];

/** What a server may put into the prompt beside the messages. A field of one word is a setting or an id. */
function textsBeside({ fields }: ChatRequest): string[] {
  return Object.entries(fields).flatMap(([name, json = 'null']) => {
    if (name === 'tools') return json;
    return UNREAD_FIELDS.includes(name) || /^"[\w.:/@-]*"$/.test(json) ? [] : stringsIn(JSON.parse(json));
  });
}

export async function openContext(arrival: Arrival): Promise<RequestContext> {
  const { services, caller, request, options, upstream } = arrival;
  const { model } = request;
  const names = [caller.profile, profileOfModel(services, model), upstream.profile];
  // A session is found by its history without commands, so its own profile has no say in this.
  const { commands, memory } = chooseProfile(services, options, names);
  const { command, messages, requests } = commands
    ? takeCommands(request.messages)
    : { command: undefined, messages: request.messages, requests: [] };
  const sent = withoutMovingNotes(services.cache, caller.tenant, conversationOf(messages));
  const owner = memory.enabled ? memoryOwner(arrival) : '';
  const extras = { texts: [owner, ...textsBeside(request)], requests };
  // A request without messages must load no model, since it may be one to unload it.
  const askedWindow = request.untouchable === 'no_messages' ? UNKNOWN_WINDOW : request.window;
  const loading = { askedWindow, standingFields: request.standingFields };
  const [info, handle] = await Promise.all([
    upstream.describe(model, caller.headers, loading),
    openSession(services, { ...options, tenant: caller.tenant }, sent, extras),
  ]);
  const counter = counterFor(model);
  await counter.prepare(handle.dropped);
  const tokensIn = OVERHEAD.prompt + counter.tools(request.tools) + (await counter.prepare(request.messages));
  const whole = withCallsRead(handle.whole);
  return {
    ...arrival,
    info,
    profile: chooseProfile(services, options, [handle.session.profile, ...names]),
    usualProfile: chooseProfile(services, { ...options, profile: undefined }, names).name,
    counter,
    tokensIn,
    handle,
    command: request.asksCompaction ? undefined : command,
    sent: handle.whole === sent ? whole : withCallsRead(sent),
    whole,
    warnings: new Set(request.untouchable === 'history_on_server' ? [request.untouchable] : []),
    loadedTools: new Set(),
  };
}

/** How the chat uses its model, which Pleat's own requests for it must do too. */
export function modelUseOf({
  upstream,
  info,
  request,
  caller,
}: RequestContext): Destination & Pick<ChatRequest, 'format'> {
  const { kind, isCloud, loadedWindow, parameters } = info;
  const { model, standingFields, window: askedWindow, format } = request;
  const headers = standingHeaders(caller.headers);
  return {
    upstream,
    model,
    headers,
    kind,
    isCloud,
    parameters,
    loadedWindow,
    askedWindow,
    standingFields,
    format,
    query: caller.query,
  };
}

/** The folder of memories that this request may use. */
export function memoryOwner({ services, caller, request }: Arrival): string {
  return services.memories.ownerOf(caller.tenant, caller.headers, request.fields);
}

/** Under which name the cache holds what a server's refusals have taught. It is no text, so chats that open alike share it. */
export function lessonsOwner({ caller, upstream, whole }: RequestContext): string {
  return `lessons:${whole.transcript[0]?.hash} ${upstream.url} ${caller.tenant}`;
}
