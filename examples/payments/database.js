import pg from "pg";

// PGHOST, PGPORT and PGPASSWORD say where the server is, as for any PostgreSQL client.
export async function connect() {
  const client = new pg.Client({
    host: process.env.PGHOST ?? "127.0.0.1",
    port: process.env.PGPORT ?? 5433,
    user: "payments",
  });
  // A lost connection also fails the query that is waiting, which is where it is handled.
  client.on("error", () => {});
  await client.connect();
  return client;
}
