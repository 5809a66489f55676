/** Which person a request comes from, where several share one key. */

import type { IncomingHttpHeaders } from 'node:http';
import { parseJson, type RawObject, splitObject } from '../support/json.js';

/** Such as X-User-Id, a gateway's X-Forwarded-User, or Anthropic-User-Profile-Id. */
const USER_HEADER = /(^|-)user(-?(profile-)?id|-email|-login)?$/;
/** Claude Code's id before it became JSON. */
const DEVICE_ACCOUNT_SESSION = /^user_(\w{1,128})_account_([\w-]{0,64})_session_/;
/** Beside the person, Claude Code names the chat and how it was started. */
const OF_ONE_CHAT = /session|entrypoint/;

const joined = (names: Iterable<string>): string => [...new Set(names)].filter(Boolean).join(' ');

const membersIn = (json = ''): RawObject => (json.startsWith('{') && parseJson(json) ? splitObject(json) : {});

/** Any value but a string stays as it was written, since a long number would be rounded. */
function textIn(json = 'null'): string {
  const value = parseJson(json);
  return typeof value === 'string' ? value.trim() : value === null ? '' : json;
}

/** An id without the part that changes with each chat. */
function personIn(json: string | undefined): string {
  const id = textIn(json);
  const members = membersIn(id);
  if (Object.keys(members).length === 0) return joined(DEVICE_ACCOUNT_SESSION.exec(id)?.slice(1) ?? [id]);
  const lasting = Object.keys(members).filter((name) => !OF_ONE_CHAT.test(name));
  return textIn(members.id) || joined(lasting.map((name) => textIn(members[name])));
}

/** The token is made anew for each request. Its signature is not checked, as no plain header has one either. */
function subjectOf(token: string): string {
  return textIn(membersIn(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString()).sub);
}

/**
 * '' if the request names nobody. A name that may as well be a chat's or an application's counts together with the
 * others: at worst a person's memories are then split, where leaving it out could give them to someone else.
 */
export function userOf(headers: IncomingHttpHeaders, fields: Readonly<RawObject>, userHeader?: string): string {
  const header = (name = ''): string => String(headers[name] ?? '').trim();
  const certain = header(userHeader) || header('x-openwebui-user-id') || subjectOf(header('x-openwebui-user-jwt'));
  if (certain) return certain;
  const inHeaders = Object.keys(headers).filter((name) => USER_HEADER.test(name));
  // Beside a safety identifier, OpenAI's `user` is only a hint for the prompt cache.
  const inBody = personIn(fields.safety_identifier) || personIn(fields.user);
  return joined([...inHeaders.sort().map(header), inBody, personIn(membersIn(fields.metadata).user_id)]);
}
