import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { createServer as createTlsServer } from 'node:tls';
import { expect, it } from 'vitest';
import { openServer } from '../../lib/databases/open.ts';
import { scratchFolder } from '../support/databases.ts';
import { DONE, listen, LOGIN, LOGIN_ACK, NO_TLS, ONE_TENTH, onFrames, PRELOGIN, serve } from './mock-tds.ts';

const LARGEST_ENCRYPTED_PACKET = 16_383;
/** TLS 1.3 adds a type and a tag to each record. */
const RECORD_OVERHEAD = 17;

function packetSizeChange(size) {
  const text = [String(size).length, ...Buffer.from(String(size), 'utf16le')];
  return [0xe3, 1 + text.length * 2, 0, 4, ...text, ...text];
}

it.skipIf(spawnSync('openssl', ['version']).status !== 0)(
  'sends no TLS record larger than a packet under encrypt=strict',
  async () => {
    const pem = join(scratchFolder(), 'server.pem');
    const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=db.example -keyout - -out -';
    const identity = spawnSync('openssl', request.split(' ')).stdout;
    writeFileSync(pem, identity);

    let agreed = 0;
    const serverPort = await listen(
      createTlsServer({ key: identity, cert: identity }, (socket) => {
        let batches = 0;
        const answer = (packet) => {
          if (packet[0] === PRELOGIN) return NO_TLS;
          if (packet[0] !== LOGIN) return batches++ === 0 ? DONE : [...ONE_TENTH, ...DONE];
          agreed = Math.min(packet.readUInt32LE(16), LARGEST_ENCRYPTED_PACKET);
          return [...LOGIN_ACK, ...packetSizeChange(agreed), ...DONE];
        };
        serve(socket, answer);
      }),
    );
    const records = [];
    const port = await listen(
      createServer((client) => {
        client.pipe(connect(serverPort, '127.0.0.1').on('error', () => {})).pipe(client);
        onFrames(
          client,
          (bytes) => 5 + bytes.readUInt16BE(3),
          (record) => records.push(record.length - 5 - RECORD_OVERHEAD),
        );
      }),
    );

    const db = await openServer(
      `mssql://sa:x@127.0.0.1:${port}/dw?encrypt=strict&serverName=db.example&ca=${encodeURIComponent(pem)}`,
    );
    await db.query(`select 1 -- ${'x'.repeat(200_000)}`).finally(() => db.close());
    expect(Math.max(...records)).toBe(agreed);
  },
);
