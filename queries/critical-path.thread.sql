-- description: The threads that the finish had to wait for
-- place in list: 902
-- needs: switches
-- scope: busiest
-- columns: process, pid, thread, tid, path_ms, compute_ms, ready_ms, io_ms, wait_ms, unknown_ms
-- keys: process, thread
-- measure: path_ms
-- bar: path_ms
-- optional: unknown_ms, pid, ready_ms
SELECT process, pid, thread, tid,
    wall_ns / 1000000.0 AS path_ms, compute_ns / 1000000.0 AS compute_ms, ready_ns / 1000000.0 AS ready_ms,
    io_ns / 1000000.0 AS io_ms, (child_ns + wait_ns) / 1000000.0 AS wait_ms, unknown_ns / 1000000.0 AS unknown_ms
FROM path_threads
ORDER BY wall_ns DESC NULLS LAST, thread_id NULLS LAST
