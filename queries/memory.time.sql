-- description: The same for each step of time in which anything changed
-- place in list: 2001
-- needs: memory
-- columns: start_ms, committed_bytes, freed_bytes, peak_growth_bytes, growth_bytes, commits
-- bar: peak_growth_bytes
-- optional: commits, growth_bytes
-- top: all
SELECT start_ns / 1000000.0 AS start_ms, committed_bytes, freed_bytes, peak_growth_bytes, growth_bytes, commits
FROM memory_by_time
ORDER BY start_ns NULLS LAST
