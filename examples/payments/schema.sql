CREATE TABLE merchants (id int PRIMARY KEY, name text NOT NULL, category text NOT NULL);

CREATE TABLE payments (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  at timestamptz NOT NULL DEFAULT now(),
  card text NOT NULL,
  merchant int NOT NULL REFERENCES merchants,
  amount numeric(12, 2) NOT NULL CHECK (amount > 0)
);

INSERT INTO merchants VALUES
  (1, 'Corner Grocer', 'Food'), (2, 'Night Bakery', 'Food'), (3, 'Harbour Fuel', 'Travel'),
  (4, 'City Rail', 'Travel'), (5, 'Second Shelf Books', 'Leisure'), (6, 'Volt & Wire', 'Electronics');

-- Rows leave this view as they age, with no write to cause it.
CREATE MATERIALIZED VIEW last_minutes AS
SELECT count(*) AS payments, coalesce(sum(amount), 0) AS amount, coalesce(max(amount), 0) AS largest
FROM payments
WHERE at > now() - interval '5 minutes';

-- The outer join keeps a merchant that has taken nothing yet.
CREATE MATERIALIZED VIEW merchant_totals AS
SELECT m.name, m.category, count(p.id) AS payments, coalesce(sum(p.amount), 0) AS amount
FROM merchants m LEFT JOIN payments p ON p.merchant = m.id
GROUP BY m.id, m.name, m.category;

-- A thief tries a stolen card with a few tiny payments, and then makes a large one.
CREATE MATERIALIZED VIEW alerts AS
SELECT * FROM payments MATCH_RECOGNIZE (
  PARTITION BY card ORDER BY id
  MEASURES large.at AS at, count(probe.id) AS probes, large.amount AS amount
  PATTERN (probe{3,} large)
  DEFINE probe AS amount < 2,
         large AS amount >= 500 AND at < FIRST(probe.at) + interval '10 minutes'
);
