import { setTimeout } from "node:timers/promises";
import { connect } from "./database.js";

// A view may hold the same row more than once, so each row has a count.
function apply(rows, row, weight) {
  const key = JSON.stringify(row);
  const count = (rows.get(key)?.count ?? 0) + weight;
  if (count === 0) rows.delete(key);
  else rows.set(key, { row, count });
}

async function follow(database, view, publish) {
  const name = database.escapeIdentifier(view);
  await database.query(`DECLARE changes CURSOR WITH HOLD FOR SUBSCRIBE ${name} WITH (progress)`);
  const rows = new Map();
  for (;;) {
    const changes = (await database.query("FETCH ALL changes")).rows;
    for (const { commit, weight, ...row } of changes) apply(rows, row, Number(weight));
    // Weight zero ends a commit. Before it, the rows may show half of one.
    if (changes.at(-1).weight === "0") {
      publish([...rows.values()].flatMap(({ row, count }) => Array(count).fill(row)));
    }
  }
}

// Calls `publish` with all the view's rows whenever they change, and with null while the database
// is out of reach. After any failure it starts again from a snapshot.
export async function mirror(view, publish) {
  for (;;) {
    let database;
    try {
      database = await connect();
      await follow(database, view, publish);
    } catch (error) {
      console.error(`${view}: ${error.message}`);
      publish(null);
    }
    await database?.end();
    await setTimeout(1000);
  }
}
