// Serves the page, and passes each view's rows on to it as server-sent events.
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { mirror } from "./mirror.js";

const VIEWS = ["last_minutes", "merchant_totals", "alerts"];
const FILES = new Map([
  ["/", ["index.html", "text/html; charset=utf-8"]],
  ["/page.js", ["page.js", "text/javascript"]],
  ["/page.css", ["page.css", "text/css"]],
]);

const latest = new Map();
// For each browser, the views whose latest rows it has not been sent. A slow one skips states.
const browsers = new Map();

function send(response) {
  const owed = browsers.get(response);
  for (const view of owed) {
    if (response.writableNeedDrain) return;
    owed.delete(view);
    response.write(`event: ${view}\ndata: ${JSON.stringify(latest.get(view))}\n\n`);
  }
}

for (const view of VIEWS) {
  mirror(view, (rows) => {
    latest.set(view, rows);
    for (const [response, owed] of browsers) {
      owed.add(view);
      send(response);
    }
  });
}

function stream(response) {
  response.writeHead(200, { "Content-Type": "text/event-stream", "Cache-Control": "no-store" });
  browsers.set(response, new Set(latest.keys()));
  response.on("drain", () => send(response));
  response.on("close", () => browsers.delete(response));
  send(response);
}

const server = createServer(async (request, response) => {
  if (request.url === "/events") return stream(response);
  if (!FILES.has(request.url)) return response.writeHead(404).end();
  const [name, type] = FILES.get(request.url);
  response.writeHead(200, {
    "Content-Type": type,
    "Content-Security-Policy": "default-src 'self'; img-src data:",
  });
  response.end(await readFile(new URL(`public/${name}`, import.meta.url)));
});
server.listen(Number(process.argv[2] ?? 8080), "127.0.0.1", () => {
  console.log(`Open http://127.0.0.1:${server.address().port}/`);
});
