CREATE TABLE customers (
  id serial PRIMARY KEY,
  name varchar(40) NOT NULL UNIQUE,
  score numeric(10, 2) DEFAULT 1 CHECK (score > 0),
  tags text[]
);
CREATE TABLE orders (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  customer int REFERENCES customers ON DELETE CASCADE,
  total float8,
  at timestamptz DEFAULT now()
);
COMMENT ON TABLE orders IS 'What was bought';
CREATE INDEX orders_by_total ON orders (customer, total DESC);
CREATE VIEW names AS SELECT id, name FROM customers;
CREATE MATERIALIZED VIEW totals AS SELECT customer, sum(total) FROM orders GROUP BY customer;
CREATE TABLE events (day int, note text) PARTITION BY RANGE (day);
CREATE TABLE early_events PARTITION OF events FOR VALUES FROM (0) TO (10);
