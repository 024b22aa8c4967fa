-- description: What the processor counted for each program, with instructions per cycle and miss rates
-- place in list: 1900
-- example: cache.etl counters --by thread
-- needs: counters
-- columns: tool, counter, count, instructions_per_cycle, per_1000, miss_pct, counted_ms
-- column count: How many events it counted
-- keys: tool, counter
-- measure: count
-- optional: counted_ms, miss_pct, per_1000
-- hint: per_1000 is the count for each 1,000 instructions.
SELECT tool, counter, count, instructions_per_cycle, per_1000, miss_pct, counted_ns / 1000000.0 AS counted_ms
FROM tool_counts
ORDER BY counted_ns DESC NULLS LAST, tool NULLS LAST, counter NULLS LAST
