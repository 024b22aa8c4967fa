-- description: Each region, the longest first
-- place in list: 1401
-- argument: [GLOB]
-- needs: regions
-- columns: provider, region, instance, process, pid, tid, start_ms, duration_ms, compute_ms, ready_ms, io_ms, wait_ms, unknown_ms, open, fields
-- column duration_ms: How long it lasted; at least, if it is open
-- optional: provider, pid, process, tid, unknown_ms, ready_ms, start_ms, io_ms, wait_ms, compute_ms, open, fields
-- below: fields
-- hint: Next: any report with --region NAME#INSTANCE.
WITH ranked AS (
    SELECT *, CASE WHEN open = 'no' THEN 0 ELSE 1 END AS is_open
    FROM region_instances
)
SELECT provider, region, instance, process, pid, tid, start_ns / 1000000.0 AS start_ms, duration_ns / 1000000.0 AS duration_ms,
    compute_ns / 1000000.0 AS compute_ms, ready_ns / 1000000.0 AS ready_ms, io_ns / 1000000.0 AS io_ms, wait_ns / 1000000.0 AS wait_ms,
    unknown_ns / 1000000.0 AS unknown_ms, open, fields
FROM ranked
ORDER BY is_open NULLS LAST, duration_ns DESC NULLS LAST, provider NULLS LAST, region NULLS LAST, instance NULLS LAST
