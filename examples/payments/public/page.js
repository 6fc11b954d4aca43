// Values reach the page only through textContent, so they are never read as markup.
const whole = new Intl.NumberFormat("en").format;
const money = new Intl.NumberFormat("en", { minimumFractionDigits: 2 }).format;

function setText(id, text) {
  document.getElementById(id).textContent = text;
}

function fillTable(id, rows, cellsOf) {
  const body = document.createElement("tbody");
  for (const row of rows) {
    const line = body.insertRow();
    for (const text of cellsOf(row)) line.insertCell().textContent = text;
  }
  document.getElementById(id).tBodies[0].replaceWith(body);
}

const painters = {
  last_minutes([row]) {
    setText("payments", whole(row.payments));
    setText("amount", money(row.amount));
    setText("largest", money(row.largest));
  },
  merchant_totals(rows) {
    rows.sort((a, b) => b.amount - a.amount);
    fillTable("merchant_totals", rows, (row) => [
      row.name,
      row.category,
      whole(row.payments),
      money(row.amount),
    ]);
  },
  alerts(rows) {
    rows.sort((a, b) => b.at.localeCompare(a.at));
    fillTable("alerts", rows.slice(0, 12), (row) => [
      new Date(row.at).toLocaleTimeString(),
      row.card,
      whole(row.probes),
      money(row.amount),
    ]);
  },
};

const stale = new Set(Object.keys(painters));
const events = new EventSource("events");
events.onerror = () => setText("status", "Reconnecting");
for (const [view, paint] of Object.entries(painters)) {
  events.addEventListener(view, ({ data }) => {
    const rows = JSON.parse(data);
    if (rows) {
      paint(rows);
      stale.delete(view);
    } else {
      stale.add(view);
    }
    setText("status", stale.size === 0 ? "Live" : "Waiting for the database");
  });
}
