import type { FastifyInstance } from 'fastify';
import { Counter, Histogram, Registry } from 'prom-client';
import type { Services } from '../pipeline/services.js';

const ADDED_SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10];

/** No label holds what a client chose, such as a model or a session, so the number of series is bounded. */
function registryOf(events: Services['events']): Registry {
  const registry = new Registry();
  const counter = (name: string, help: string, ...labelNames: string[]): Counter =>
    new Counter({ name: `pleat_${name}_total`, help, labelNames, registers: [registry] });

  const requests = counter('requests', 'Chat requests that are over, by HTTP status', 'status');
  const added = new Histogram({
    name: 'pleat_added_seconds',
    help: "Time from a chat request's arrival until it was forwarded",
    buckets: ADDED_SECONDS,
    registers: [registry],
  });
  const tokensIn = counter('tokens_in', "Prompt tokens that clients sent, by Pleat's count");
  const tokensSent = counter('tokens_sent', "Prompt tokens after fitting, by Pleat's count");
  const folds = counter('folds', 'Requests that made a new fold');
  const recalls = counter('recalls', 'Requests that were given passages from folded messages');
  const toolRounds = counter('tool_rounds', "Further requests to the model, to answer its calls of Pleat's own tools");
  const warnings = counter('warnings', 'Requests that were degraded, by X-Context-Warning', 'warning');
  const summaries = {
    written: counter('summaries', 'Chapters and arcs that the model wrote'),
    failed: counter('summary_failures', 'Attempts at a summary that failed'),
  };
  const storeErrors = counter('store_errors', 'Times that a chat or background work found the store failing');

  events.on('request', (status, activity) => {
    requests.inc({ status });
    if (!activity) return;
    added.observe(activity.addedMs / 1000);
    tokensIn.inc(activity.tokensIn);
    tokensSent.inc(activity.tokensSent);
    folds.inc(Number(activity.folded));
    recalls.inc(Number(activity.recalled));
    toolRounds.inc(activity.toolRounds);
    for (const warning of activity.warnings) warnings.inc({ warning });
  });
  events.on('summary', (outcome) => summaries[outcome].inc());
  events.on('storeError', () => storeErrors.inc());
  return registry;
}

/** Where there are client keys, a scraper needs one too. */
export function registerMetrics(app: FastifyInstance, { events }: Pick<Services, 'events'>): void {
  const registry = registryOf(events);
  app.get('/metrics', { config: { quiet: true } }, async (_request, reply) =>
    reply.type(registry.contentType).send(await registry.metrics()),
  );
}
