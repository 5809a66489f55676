import { z } from 'zod';
import { ApiError } from '../support/api-error.js';
import type { Connection } from './connection.js';
import { type ClientHeaders, credentialsOf } from './headers.js';
import type { Address } from './routes.js';

const TIMEOUT_MS = 4000;
/** For a question that has the server load a model. */
export const LOADING_MS = 10 * 60_000;
/** From a server that is starting, or a gateway before one that is down. */
const OUTAGES = new Set([502, 503, 504]);

/** A field that reads as absent when a server gives it another type. */
export const lenient = <T extends z.ZodType>(schema: T): z.ZodCatch<z.ZodOptional<T>> =>
  schema.optional().catch(undefined);

export const tokens = lenient(z.int().positive());

export interface ListedModel {
  readonly id: string;
  readonly [field: string]: unknown;
}

const entries = z.array(z.looseObject({ id: z.string() }));
/** An Ollama with no models has `data: null`, and Together sends the bare list. */
const listing = z.union([entries, z.object({ data: entries.nullable() }).transform(({ data }) => data ?? [])]);

interface Question {
  readonly query?: string;
  /** Makes it a POST. */
  readonly body?: object;
  readonly timeoutMs?: number;
}

/** Pleat's own short questions to a server, asked with one client's credentials. */
export class Probe {
  readonly address: Address;
  readonly #connection: Connection;
  readonly #headers: ClientHeaders;

  constructor(connection: Connection, headers: ClientHeaders) {
    this.address = connection.address;
    this.#connection = connection;
    this.#headers = credentialsOf(headers);
  }

  /** Throws an ApiError: the server's own status if it refused, else 502 or 504. */
  async models(): Promise<ListedModel[]> {
    const { status, json } = await this.#exchange(`${this.address.api}/models`, {});
    const models = listing.safeParse(json);
    if (status === 200 && models.success) return models.data;
    if (OUTAGES.has(status)) {
      const message = `The upstream at ${this.#connection.url} is not ready (status ${status}). Try again shortly.`;
      throw new ApiError(status, 'upstream_unavailable', message);
    }
    const advice = status === 401 || status === 403 ? 'Check the API key.' : 'Check its base URL.';
    const message = `The upstream at ${this.#connection.url} gave no list of models (status ${status}). ${advice}`;
    throw new ApiError(status >= 400 ? status : 502, 'no_model_list', message);
  }

  /** What one of the server's own routes says, or undefined if it says something else. Throws if it is silent. */
  async ask<T>(path: string, schema: z.ZodType<T>, question: Question = {}): Promise<T | undefined> {
    try {
      const { status, json } = await this.#exchange(this.address.root + path, question);
      return status === 200 ? schema.safeParse(json).data : undefined;
    } catch (error) {
      // A gateway may send every path that it does not know to its website.
      if (error instanceof ApiError && error.code === 'upstream_redirected') return undefined;
      throw error;
    }
  }

  async #exchange(path: string, question: Question): Promise<{ status: number; json: unknown }> {
    const { query, body, timeoutMs = TIMEOUT_MS } = question;
    const signal = AbortSignal.timeout(timeoutMs);
    const headers = { ...this.#headers, ...(body && { 'content-type': 'application/json' }) };
    const request = { method: body ? 'POST' : 'GET', headers, body: body && JSON.stringify(body) };
    try {
      const response = await this.#connection.send({ ...request, path, query, signal, withKey: true });
      const json = await response.body.json().catch(() => signal.throwIfAborted());
      return { status: response.statusCode, json };
    } catch (error) {
      if (!signal.aborted) throw error;
      const message = `The upstream at ${this.#connection.url} did not answer ${path} in time. Check that it is well.`;
      throw new ApiError(504, 'upstream_timeout', message);
    }
  }
}

/** Servers that pull models from a registry list `tiny` as `tiny:latest`, and take either in any letter case. */
export function plainName(model: string): string {
  return model.toLowerCase().replace(/:latest$/, '');
}

export function sameModel(one: string, other: string): boolean {
  return plainName(one) === plainName(other);
}

/** What a server says of one model. */
export interface Facts {
  /** The window of one request as the model is loaded, never the length that it was trained to. */
  readonly served: number | undefined;
  /** These two are undefined if the server does not say. */
  readonly supportsTools?: boolean | undefined;
  readonly supportsImages?: boolean | undefined;
  readonly isCloud?: boolean;
  /** The model's size. */
  readonly parameters?: number | undefined;
}

export const NO_FACTS: Facts = { served: undefined };
