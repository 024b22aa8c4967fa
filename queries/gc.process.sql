-- description: For how long .NET stopped each process to collect garbage
-- example: request.etl gc --by pause
-- needs: gc
-- columns: process, pid, count, total_ms, max_ms, total_pct, collections
-- keys: process
-- measure: total_ms
-- bar: total_ms
-- if empty: .NET paused nothing in this scope.
SELECT process, pid, count, total_ns / 1000000.0 AS total_ms, max_ns / 1000000.0 AS max_ms,
    CASE WHEN life_ns > 0 THEN 100.0 * total_ns / life_ns END AS total_pct, collections
FROM gc_totals
ORDER BY total_ns DESC NULLS LAST, process_id NULLS LAST
