// The least that a proxy on fastify and undici can do.
import Fastify from 'fastify';
import { request } from 'undici';

const [port, upstream] = process.argv.slice(2);
const app = Fastify({ bodyLimit: 64 * 2 ** 20 });
app.removeAllContentTypeParsers();
app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
app.post('/*', async ({ body, headers: { host, connection, ...headers }, url }, reply) => {
  const response = await request(upstream + url, { method: 'POST', headers, body });
  return reply.status(response.statusCode).type(response.headers['content-type']).send(response.body);
});
await app.listen({ port: Number(port), host: '127.0.0.1' });
