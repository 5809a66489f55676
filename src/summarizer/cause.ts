import { StoreError } from '../store/store.js';
import { ApiError } from '../support/api-error.js';
import { CalledOff, SummaryError } from './answer.js';

/** Why a summary failed, in words that hold none of the conversation. */
export function causeOf(error: unknown): string {
  if (!(error instanceof Error)) return 'the request ended with an error';
  const isOurs = [SummaryError, CalledOff, ApiError, StoreError].some((kind) => error instanceof kind);
  return isOurs ? error.message : `the request ended with ${error.name}`;
}
