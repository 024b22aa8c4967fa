-- description: The same for each thread
-- place in list: 1902
-- needs: counters
-- columns: process, pid, thread, tid, counter, count, instructions_per_cycle, per_1000, miss_pct, counted_ms
-- keys: process, thread, counter
-- measure: count
-- optional: counted_ms, pid, process, thread, miss_pct, per_1000
-- hint: per_1000 is the count for each 1,000 instructions.
SELECT process, pid, thread, tid, counter, count, instructions_per_cycle, per_1000, miss_pct, counted_ns / 1000000.0 AS counted_ms
FROM thread_counts
ORDER BY counted_ns DESC NULLS LAST, thread_id NULLS LAST, counter NULLS LAST
