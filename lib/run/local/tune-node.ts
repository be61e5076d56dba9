/** For a thread of Starload's own. A program that calls the API keeps Node as it is. */
export function tuneNode(): void {
  // Node 20 lacks it, and `pg` then loads the whole of `fetch` to find out where it runs.
  (globalThis as { navigator?: object }).navigator ??= { userAgent: 'Node.js' };
}
