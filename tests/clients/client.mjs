// node-postgres against the schema of schema.sql.
import assert from "node:assert/strict";
import pg from "pg";

const pool = new pg.Pool();
const added = await pool.query("INSERT INTO customers (name, tags) VALUES ($1, $2) RETURNING *", [
  "Ada",
  ["a", "b c"],
]);
assert.deepEqual(added.rows, [{ id: 1, name: "Ada", score: "1.00", tags: ["a", "b c"] }]);
await assert.rejects(pool.query("INSERT INTO orders (customer) VALUES ($1)", [2]), { code: "23503" });

const reader = await pool.connect();
await reader.query("BEGIN; DECLARE changes CURSOR FOR SUBSCRIBE totals");
const waiting = reader.query("FETCH ALL changes");
const at = new Date("2024-05-06T07:08:09.010Z");
const order = { name: "order", text: "INSERT INTO orders (customer, total, at) VALUES (1, $1, $2)" };
await pool.query({ ...order, values: [1.5, at] });
const [change] = (await waiting).rows;
assert.deepEqual([change.weight, change.customer, change.sum], ["1", 1, 1.5]);
await reader.query("COMMIT");
reader.release();

await Promise.all(Array.from({ length: 20 }, () => pool.query({ ...order, values: [1, at] })));
const summary = await pool.query("SELECT sum, max(at), '{\"a\": 1}'::jsonb FROM totals, orders GROUP BY 1");
assert.deepEqual(summary.rows, [{ sum: 21.5, max: at, jsonb: { a: 1 } }]);
await pool.end();
console.log("ok");
