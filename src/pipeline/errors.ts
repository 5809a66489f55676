import type { WindowTooSmall } from '../compaction/too-small.js';
import { ApiError } from '../support/api-error.js';
import { timeoutIn } from '../upstream/connection.js';
import { SERVERS } from '../upstream/servers.js';
import type { Chat } from './chat.js';

export function broke(cause?: unknown): ApiError {
  const message = "The upstream's reply broke off before its end. Look in the server's log.";
  return timeoutIn(cause) ?? new ApiError(502, 'upstream_broke', message);
}

export function tooSmall({ options, info }: Chat, { message }: WindowTooSmall): ApiError {
  const advice = options.window ? 'Raise X-Context-Window.' : SERVERS[info.kind].raiseWindow;
  return new ApiError(400, 'window_too_small', `${message} ${advice}`, 'messages');
}
