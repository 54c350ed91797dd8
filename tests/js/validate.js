// Usage: node validate.js FILE...
// Prints a JSON list with Khronos's errors for each file, as "CODE at /json/pointer".
import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import validator from "gltf-validator";

const ERROR = 0;

async function errorsOf(path) {
  const report = await validator.validateBytes(new Uint8Array(await readFile(path)), {
    maxIssues: 0,
    externalResourceFunction: async (uri) =>
      new Uint8Array(await readFile(join(dirname(path), decodeURIComponent(uri)))),
  });
  return report.issues.messages
    .filter((issue) => issue.severity === ERROR)
    .map((issue) => `${issue.code} at ${issue.pointer ?? `byte ${issue.offset}`}`);
}

const errors = [];
for (const path of process.argv.slice(2)) errors.push(await errorsOf(path));
console.log(JSON.stringify(errors));
