// Prints the result of each job, and the milliseconds of its best run.

import { work } from "./work.js";

function once(job) {
  const began = performance.now();
  return { value: job(), ms: performance.now() - began };
}

const best = (job) => Array.from({ length: 7 }, () => once(job)).sort((one, other) => one.ms - other.ms)[0];
console.log(JSON.stringify(Object.fromEntries(Object.entries(work).map(([name, job]) => [name, best(job)]))));
