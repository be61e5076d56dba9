// Preloaded into a measured process, to write its peak resident kilobytes and its processor time to descriptor 3.
import { readFileSync, writeSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';

// On Linux, maxRSS starts from the size of the parent.
const peak = () =>
  process.platform === 'linux'
    ? /VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]
    : String(process.resourceUsage().maxRSS);

function reportUsage() {
  const { user, system } = process.cpuUsage();
  writeSync(3, JSON.stringify({ megabytes: peak() / 1024, cpu: (user + system) / 1e6 }));
}

if (isMainThread) process.on('exit', reportUsage);
