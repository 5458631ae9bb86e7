// Reads a trace with Chrome DevTools' own parser, and prints the slices on its thread tracks.
import { readFileSync } from 'node:fs';

globalThis.DOMRect ??= class {};
const { TraceModel } = await import('@paulirish/trace_engine');

const model = TraceModel.Model.createWithAllHandlers();
await model.parse(JSON.parse(readFileSync(process.argv[2], 'utf8')).traceEvents);
const parsed = model.parsedTrace();
const slices = [...(parsed.data ?? parsed).Renderer.entryToNode].map(([{ name, args }, node]) => ({
  name,
  args,
  parent: node.parent?.entry.name,
}));
console.log(JSON.stringify(slices));
