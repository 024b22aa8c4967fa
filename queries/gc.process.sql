-- description: For how long .NET stopped each process to collect garbage
-- place in list: 1600
-- example: request.etl gc --by pause
-- needs: gc
-- columns: process, pid, count, total_ms, max_ms, total_pct, collections, median_ms, p95_ms, p99_ms
-- column median_ms: The median pause
-- column count: How many pauses
-- column total_ms: Their time
-- column total_pct: That as a share of the process's selected life
-- keys: process
-- measure: total_ms
-- bar: total_ms
-- optional: pid, collections, p99_ms
-- if empty: .NET paused nothing in this scope.
WITH spread AS (
    SELECT coalesce(process_id, -1) AS id, median(duration_ns) AS median_ns,
        quantile_disc(duration_ns, 0.95) AS p95_ns, quantile_disc(duration_ns, 0.99) AS p99_ns
    FROM gc_pauses
    GROUP BY id
)
SELECT process, pid, count, total_ns / 1000000.0 AS total_ms, max_ns / 1000000.0 AS max_ms,
    CASE WHEN life_ns > 0 THEN 100.0 * total_ns / life_ns END AS total_pct, collections,
    round(median_ns) / 1000000.0 AS median_ms, p95_ns / 1000000.0 AS p95_ms, p99_ns / 1000000.0 AS p99_ms
FROM gc_totals JOIN spread ON id = coalesce(process_id, -1)
ORDER BY total_ns DESC NULLS LAST, process_id NULLS LAST
