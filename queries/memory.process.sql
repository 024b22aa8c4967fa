-- description: What each process committed and freed through VirtualAlloc, and how much it grew
-- place in list: 2000
-- example: cache.etl memory --by time
-- needs: memory
-- columns: process, pid, committed_bytes, freed_bytes, peak_growth_bytes, growth_bytes, commits, end_bytes
-- keys: process
-- measure: peak_growth_bytes
-- bar: peak_growth_bytes
-- optional: commits, growth_bytes, end_bytes, pid
SELECT process, pid, committed_bytes, freed_bytes, peak_growth_bytes, growth_bytes, commits, end_bytes
FROM memory_by_process
ORDER BY peak_growth_bytes DESC NULLS LAST, committed_bytes DESC NULLS LAST, end_bytes DESC NULLS LAST,
    process_id NULLS LAST
