-- description: The same for each process
-- place in list: 701
-- needs: switches | samples
-- columns: process, pid, wall_ms, compute_ms, ready_ms, io_ms, child_ms, wait_ms, unknown_ms, cpu_ms
-- keys: process
-- measure: wall_ms
-- bar: compute_ms, ready_ms, io_ms, child_ms, wait_ms, unknown_ms
-- optional: cpu_ms, unknown_ms, ready_ms, child_ms
SELECT process, pid,
    wall_ns / 1000000.0 AS wall_ms, compute_ns / 1000000.0 AS compute_ms, ready_ns / 1000000.0 AS ready_ms, io_ns / 1000000.0 AS io_ms,
    child_ns / 1000000.0 AS child_ms, wait_ns / 1000000.0 AS wait_ms, unknown_ns / 1000000.0 AS unknown_ms, cpu_ns / 1000000.0 AS cpu_ms
FROM process_times
ORDER BY compute_ns + ready_ns + io_ns DESC NULLS LAST, process_id NULLS LAST
