-- A live pattern: a stolen card is tried with a few tiny charges, and then emptied.
-- Run it with: build/freshet -f examples/fraud.sql

CREATE TABLE charges (card int, at timestamp, amount numeric(10,2), PRIMARY KEY (card, at));

-- With `matches = settled`, an alert would wait until no later charge could add to it.
CREATE MATERIALIZED VIEW alerts AS
SELECT * FROM charges MATCH_RECOGNIZE (
  PARTITION BY card ORDER BY at
  MEASURES FIRST(at) AS began, count(probe.at) AS probes, sum(spree.amount) AS taken
  PATTERN (probe{2,} spree+)
  DEFINE probe AS amount < 2,
         spree AS amount > 200 AND at < FIRST(at) + interval '10 minutes');

INSERT INTO charges VALUES
  (7, '2026-03-01 09:00', 42.00), (7, '2026-03-01 12:00', 1.00), (7, '2026-03-01 12:01', 0.50),
  (8, '2026-03-01 12:00', 1.00), (8, '2026-03-01 12:04', 640.00);
TABLE alerts;   -- nothing yet

INSERT INTO charges VALUES (7, '2026-03-01 12:03', 950.00);
TABLE alerts;   -- card 7

-- A charge arrives late, and completes a pattern in the past.
INSERT INTO charges VALUES (8, '2026-03-01 12:02', 0.99);
TABLE alerts;   -- cards 7 and 8

-- A mistyped amount is corrected, and its alert is taken back.
UPDATE charges SET amount = 50.00 WHERE card = 7 AND amount = 0.50;
TABLE alerts;   -- card 8

-- In another session, `SUBSCRIBE alerts` yields each of those changes as it commits.
