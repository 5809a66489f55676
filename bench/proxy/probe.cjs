// Preloaded into every target: binds it to loopback, which Portkey has no option for, and answers for its costs.
const { readFileSync } = require('node:fs');
const net = require('node:net');
const { monitorEventLoopDelay } = require('node:perf_hooks');

const { listen } = net.Server.prototype;
net.Server.prototype.listen = function (first, ...rest) {
  const options = typeof first === 'object' ? first : { port: first };
  return listen.call(this, { ...options, host: '127.0.0.1' }, ...rest.filter((one) => typeof one === 'function'));
};

const pauses = monitorEventLoopDelay({ resolution: 1 });
const answers = {
  cpuMs() {
    const { user, system } = process.cpuUsage();
    return (user + system) / 1000;
  },
  memory() {
    // Twice, since the first collection only schedules the freeing of buffers.
    globalThis.gc();
    globalThis.gc();
    const { rss, heapUsed, external } = process.memoryUsage();
    return { residentMb: rss / 2 ** 20, heldMb: (heapUsed + external) / 2 ** 20 };
  },
  anonymousMb: () => /RssAnon:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1] / 1024,
  watchPauses() {
    pauses.reset();
    return pauses.enable();
  },
  longestPauseMs: () => pauses.disable() && pauses.max / 1e6,
};
process.on('message', (question) => process.send(answers[question]()));
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
