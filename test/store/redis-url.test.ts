import { expect, it } from 'vitest';
import { parseRedisUrl } from '../../src/store/redis-client.js';

it.each([
  ['redis://cache', { kind: 'single', tls: false, addresses: [{ host: 'cache', port: 6379 }], db: 0 }],
  ['REDISS://[::1]:6380/2\r\n', { tls: true, addresses: [{ host: '::1', port: 6380 }], db: 2 }],
  ['redis://ann:p%40ss@my_cache/', { username: 'ann', password: 'p@ss', safeUrl: 'redis://my_cache/' }],
  ['redis://:a/b?c#d@e:100%@cache', { username: undefined, password: 'a/b?c#d@e:100%', safeUrl: 'redis://cache' }],
  ['redis://secret@cache', { username: undefined, password: 'secret' }],
  ['rediss+cluster://a:1,b', { kind: 'cluster', tls: true, addresses: [{ port: 1 }, { host: 'b', port: 6379 }] }],
  [
    'redis+sentinel://:one@a,b:2/main/3?sentinelPassword=t+w%26o',
    {
      addresses: [{ port: 26_379 }, { port: 2 }],
      master: 'main',
      db: 3,
      password: 'one',
      sentinelPassword: 't+w&o',
      safeUrl: 'redis+sentinel://a,b:2/main/3',
    },
  ],
])('reads %s', (url, expected) => {
  expect(parseRedisUrl(url)).toMatchObject(expected);
});

it.each([
  ['redis://', 'bad host or port'],
  ['redis://ann:secret', 'bad host or port'],
  ['redis://:secret@cache:70000', 'bad host or port'],
  ['redis://:secret@a,b', 'must name one host'],
  ['redis://:secret@cache/first', 'bad database number'],
  ['redis+cluster://:secret@a/1', 'bad database number'],
  ['redis+sentinel://:secret@a', "lacks the master's name"],
  ['redis://cache?password=secret', 'unknown option'],
])('refuses %s without quoting it', (url, problem) => {
  expect(() => parseRedisUrl(url)).toThrow(problem);
  expect(() => parseRedisUrl(url)).not.toThrow('secret');
});
