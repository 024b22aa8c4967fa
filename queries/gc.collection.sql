-- description: Each collection in time order, with the heap before and after it
-- place in list: 1602
-- needs: collections
-- columns: process, pid, start_ms, duration_ms, generation, reason, before_bytes, after_bytes, promoted_bytes
-- rank: duration_ms
-- optional: pid, process
-- if empty: .NET collected nothing in this scope.
SELECT process, pid, start_ns / 1000000.0 AS start_ms, CASE WHEN ended THEN duration_ns / 1000000.0 END AS duration_ms, generation,
    CASE WHEN in_background THEN reason || ', in the background' ELSE reason END AS reason, before_bytes, after_bytes, promoted_bytes
FROM gc_collections
ORDER BY start_ns NULLS LAST, process_id NULLS LAST, end_ns NULLS LAST
