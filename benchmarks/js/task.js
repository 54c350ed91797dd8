// The task comes as JSON on stdin, and the answer goes as JSON to stdout.
import { json } from "node:stream/consumers";

export const task = await json(process.stdin);

/** The seconds of the quickest round. The first rounds warm up the compiler. */
export function bestOf(work) {
  const rounds = Array.from({ length: task.rounds }, () => {
    const start = performance.now();
    work();
    return (performance.now() - start) / 1000;
  });
  return Math.min(...rounds);
}

export const answer = (data) => console.log(JSON.stringify(data));
