-- description: The same for each process
-- place in list: 1901
-- needs: counters
-- columns: process, pid, counter, count, instructions_per_cycle, per_1000, miss_pct, counted_ms
-- keys: process, counter
-- measure: count
-- optional: counted_ms, pid, miss_pct, per_1000
-- hint: per_1000 is the count for each 1,000 instructions.
SELECT process, pid, counter, count, instructions_per_cycle, per_1000, miss_pct, counted_ns / 1000000.0 AS counted_ms
FROM process_counts
ORDER BY counted_ns DESC NULLS LAST, process_id NULLS LAST, counter NULLS LAST
