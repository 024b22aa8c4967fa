-- description: The same for each thread
-- place in list: 702
-- needs: switches | samples
-- columns: process, pid, thread, tid, wall_ms, compute_ms, ready_ms, io_ms, child_ms, wait_ms, unknown_ms, cpu_ms
-- keys: process, thread
-- measure: wall_ms
-- bar: compute_ms, ready_ms, io_ms, child_ms, wait_ms, unknown_ms
-- optional: cpu_ms, pid, unknown_ms, child_ms, wall_ms, ready_ms, thread, process
SELECT process, pid, thread, tid,
    wall_ns / 1000000.0 AS wall_ms, compute_ns / 1000000.0 AS compute_ms, ready_ns / 1000000.0 AS ready_ms, io_ns / 1000000.0 AS io_ms,
    child_ns / 1000000.0 AS child_ms, wait_ns / 1000000.0 AS wait_ms, unknown_ns / 1000000.0 AS unknown_ms, cpu_ns / 1000000.0 AS cpu_ms
FROM thread_times
ORDER BY compute_ns + ready_ns + io_ns DESC NULLS LAST, thread_id NULLS LAST
