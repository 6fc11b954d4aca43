// Creates the tables and the views, in one transaction.
import { readFile } from "node:fs/promises";
import { connect } from "./database.js";

const database = await connect();
await database.query(await readFile(new URL("schema.sql", import.meta.url), "utf8"));
await database.end();
