// Just enough of a SQL Server, on loopback, for tedious to log in.
import { once } from 'node:events';
import { onTestFinished } from 'vitest';

export const [LOGIN, PRELOGIN] = [0x10, 0x12];
export const NO_TLS = [1, 0, 6, 0, 1, 0xff, 2];
export const DONE = [0xfd, ...Buffer.alloc(12)];
export const LOGIN_ACK = [0xad, 10, 0, 1, 0x74, 0, 0, 4, 0, 16, 0, 0, 0];
/** A result set with one decimal(3,2), 0.10. */
export const ONE_TENTH = [0x81, 1, 0, 0, 0, 0, 0, 1, 0, 0x6a, 5, 3, 2, 0, 0xd1, 5, 1, 10, 0, 0, 0];

/** Calls back with each whole frame of a stream. */
export function onFrames(socket, lengthOf, take) {
  let bytes = Buffer.alloc(0);
  socket.on('error', () => {});
  socket.on('data', (chunk) => {
    bytes = Buffer.concat([bytes, chunk]);
    for (let length; bytes.length >= 5 && bytes.length >= (length = lengthOf(bytes)); bytes = bytes.subarray(length))
      take(bytes.subarray(0, length));
  });
}

export async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** Sends the tokens that `answer` gives for the last packet of each message. */
export function serve(socket, answer) {
  onFrames(
    socket,
    (bytes) => bytes.readUInt16BE(2),
    (packet) => {
      const tokens = packet[1] & 1 && answer(packet);
      if (tokens) socket.write(Buffer.from([4, 1, 0, 8 + tokens.length, 0, 0, 1, 0, ...tokens]));
    },
  );
}
