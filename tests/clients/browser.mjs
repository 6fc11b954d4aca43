// Writes to the example's tables, and watches its page follow.
import assert from "node:assert/strict";
import pg from "pg";
import { chromium } from "playwright-core";

const database = new pg.Pool();
const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
const page = await browser.newPage();
const faults = [];
page.on("pageerror", (error) => faults.push(error));
page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
await page.goto(process.argv[2]);

const showsText = (selector, text) => page.locator(selector, { hasText: text }).first().waitFor();
const { rows } = await database.query("SELECT count(*) FROM payments");
await showsText("#payments", new RegExp(`^${rows[0].count}$`));

const markup = "<img src=x onerror=alert(1)><b>Shop</b>";
await database.query("INSERT INTO merchants VALUES (99, $1, 'Test')", [markup]);
await showsText("#merchant_totals tr", markup);
for (const amount of [1, 0.5, 1.5, 98765]) {
  await database.query("INSERT INTO payments (card, merchant, amount) VALUES ($1, 99, $2)", [markup, amount]);
}
await showsText("#merchant_totals tbody tr:first-child", "98,768.00");
await showsText("#alerts tr", markup);
assert.equal(await page.locator("main img, main b").count(), 0);
if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT, fullPage: true });

// Deleting the payment retracts the alert, and a view that is rebuilt is subscribed to again.
await database.query("DELETE FROM payments WHERE amount = 98765");
await page.locator("#alerts tr", { hasText: markup }).waitFor({ state: "detached" });
await database.query("ALTER TABLE payments ADD note text; TRUNCATE payments");
await showsText("#payments", /^0$/);

assert.deepEqual(faults, []);
await browser.close();
await database.end();
console.log("ok");
