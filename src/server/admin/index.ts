import { timingSafeEqual } from 'node:crypto';
import swagger from '@fastify/swagger';
import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { jsonSchemaTransform, serializerCompiler } from 'fastify-type-provider-zod';
import { adminToken } from '../../admin/token.js';
import { fileFaultOf } from '../../config/files.js';
import type { Services } from '../../pipeline/services.js';
import { ApiError, Conflict, Refusal } from '../../support/api-error.js';
import { shortHash } from '../../support/hash.js';
import { keyIn } from '../../upstream/headers.js';
import { registerEdits } from './edits.js';
import { registerMemory } from './memory.js';
import { registerOverview } from './overview.js';
import { registerPrompts } from './prompts.js';
import { registerReview } from './review.js';
import { registerRules } from './rules.js';
import type { Admin } from './scope.js';
import { registerSessions } from './sessions.js';
import { BODY_BYTES, bodyFaultOf, compileValidator } from './validation.js';

const REFUSALS = { invalid: 400, missing: 404, conflict: 409 } as const;

function tokenCheck({ settings, store }: Services): (request: FastifyRequest, reply: FastifyReply) => Promise<void> {
  // Hashes have one length, so the time taken tells nothing about the token.
  const hashed = (token: string): Buffer => Buffer.from(shortHash(token));
  return async ({ headers }, reply) => {
    reply.headers({ 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' });
    // Node reads a header as Latin-1, and clients send UTF-8.
    const given = keyIn(Buffer.from(headers.authorization ?? '', 'latin1').toString());
    if (given !== '' && timingSafeEqual(hashed(given), hashed(await adminToken(settings, store)))) return;
    reply.header('www-authenticate', 'Bearer');
    const fault = given === '' ? 'The request has no admin token' : 'That is not the admin token';
    const advice = 'Send it as "Authorization: Bearer TOKEN". "pleat open" shows it.';
    throw new ApiError(401, 'invalid_admin_token', `${fault}. ${advice}`);
  };
}

async function adminRoutes(admin: Admin, services: Services): Promise<void> {
  admin.setValidatorCompiler(compileValidator);
  admin.setSerializerCompiler(serializerCompiler);
  admin.addHook('onRoute', (route) => {
    route.config = { open: true, quiet: true };
    route.bodyLimit = BODY_BYTES;
  });
  admin.addHook('onRequest', tokenCheck(services));
  admin.setErrorHandler<FastifyError>((error, _request, reply) => {
    if (error instanceof Conflict) {
      const { message, kind: code, current } = error;
      return reply.status(409).send({ error: { message, type: 'invalid_request_error', param: null, code }, current });
    }
    if (error instanceof Refusal) throw new ApiError(REFUSALS[error.kind], error.kind, error.message);
    const fault = fileFaultOf(error);
    throw fault ? new ApiError(409, 'file_fault', `${fault}.`) : (bodyFaultOf(error) ?? error);
  });
  await admin.register(swagger, {
    transform: jsonSchemaTransform,
    openapi: {
      openapi: '3.1.0',
      info: { title: "Pleat's admin API", version: '1' },
      components: { securitySchemes: { adminToken: { type: 'http', scheme: 'bearer' } } },
      security: [{ adminToken: [] }],
    },
  });

  admin.get('/openapi.json', { schema: { summary: 'This document' } }, async () => admin.swagger());
  const areas = [registerOverview, registerSessions, registerEdits, registerRules, registerPrompts, registerMemory];
  for (const register of [...areas, registerReview]) register(admin, services);
  // Without these, a mistyped path would go to the upstream with the token.
  for (const url of ['/', '/*']) {
    admin.all(url, { schema: { hide: true } }, async () => {
      throw new ApiError(404, 'unknown_route', 'There is no such admin route. /admin/openapi.json lists them.');
    });
  }
}

/** The JSON API behind the inspector. It shows private conversations, so every route needs the admin token. */
export function registerAdmin(app: FastifyInstance, services: Services): void {
  app.register((scope: Admin) => adminRoutes(scope, services), { prefix: '/admin' });
}
