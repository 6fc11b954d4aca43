// Makes up card payments, and now and then a fraud. It knows nothing of the views.
// With a number as its argument, it makes that many at full speed, and stops.
import { setTimeout } from "node:timers/promises";
import { connect } from "./database.js";

const limit = Number(process.argv[2] ?? Infinity);
const between = (low, high) => low + Math.random() * (high - low);
const database = await connect();

for (let round = 0; round < limit; round++) {
  const card = `card-${Math.floor(between(1000, 3000))}`;
  const amounts = round % 100 === 20 ? [0.99, 1.2, 0.5, between(500, 2000)] : [between(3, 120)];
  for (const amount of amounts) {
    await database.query({
      name: "pay",
      text: "INSERT INTO payments (card, merchant, amount) VALUES ($1, $2, $3)",
      values: [card, Math.floor(between(1, 7)), amount.toFixed(2)],
    });
  }
  if (limit === Infinity) await setTimeout(50);
}
await database.end();
