import { expect, test } from 'vitest';
import { startConfigured, TOKEN } from './setup.js';

const SUMMARY = '/sessions/any/summaries/any';
const PAGES = '/memory/anonymous/pages';

test('a refusal names the field and its limit in a sentence', async () => {
  const { admin } = await startConfigured('{}');
  const long = 'x'.repeat(201);
  const cases = [
    ['PATCH', SUMMARY, { title: long }, 'The field "title" must have at most 200 characters.'],
    ['PATCH', SUMMARY, { topics: Array(501).fill('a') }, 'The field "topics" must have at most 500 items.'],
    ['PATCH', SUMMARY, { facts: [{ subject: '', value: ' ' }] }, 'The field "facts[0].value" must not be blank.'],
    ['PATCH', SUMMARY, {}, 'The body must hold something to change.'],
    ['POST', PAGES, { title: 1 }, 'The field "title" must be text. The field "content" is missing.'],
    ['POST', PAGES, { title: 'a', content: 'b', tags: [] }, 'The body has no field "tags".'],
    ['POST', PAGES, undefined, 'The body must be a JSON object.'],
    ['POST', PAGES, { content: long.repeat(21_000) }, 'The body must have at most 4,194,304 bytes.'],
    ['POST', '/rules', { edit: { action: 'addGroup', group: ' ' } }, 'The field "edit.group" must not be blank.'],
    ['PUT', '/prompts', { style: 'x', text: {} }, 'The field "style" must be "auto", "full", or "lite".'],
    ['GET', '/sessions?limit=501', undefined, 'The parameter "limit" must be at most 500.'],
    ['GET', '/sessions?offset=1.5', undefined, 'The parameter "offset" must be a whole number.'],
  ];
  for (const [method, path, body, message] of cases) {
    expect((await admin.call(method, path, body)).body.error.message).toBe(message);
  }
  expect(await admin.call('PATCH', SUMMARY, { title: long })).toMatchObject({
    status: 400,
    body: { error: { code: 'bad_request', param: 'title' } },
  });
});

test('every route that takes a body refuses a wrong one in a sentence', async () => {
  const { admin, proxy } = await startConfigured('{}');
  const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json' };
  const routes = Object.entries((await admin.get('/openapi.json')).paths).flatMap(([path, methods]) =>
    Object.keys(methods).flatMap((method) => (methods[method].requestBody ? { path, method } : [])),
  );
  expect(routes.length).toBeGreaterThan(15);
  for (const { path, method } of routes) {
    for (const body of ['{', '[]', '{"unknown":1}']) {
      const url = proxy.origin + path.replace(/\{\w+\}/g, '1');
      const { error } = await (await fetch(url, { method: method.toUpperCase(), headers, body })).json();
      expect(error.message, `${method} ${path}`).toMatch(/^(The (body|field "\S+") (must|is|has) [^.:]+\. ?)+$/);
    }
  }
});
