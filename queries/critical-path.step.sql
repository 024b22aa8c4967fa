-- description: The same step by step, in time order
-- place in list: 901
-- needs: switches
-- scope: busiest
-- columns: process, pid, start_ms, path_ms, compute_ms, ready_ms, io_ms, wait_ms, unknown_ms, command_line
-- keys: process, command_line
-- measure: path_ms
-- rank: path_ms
-- below: command_line
-- optional: unknown_ms, ready_ms, pid
-- bar: path_ms
SELECT process, pid, start_ns / 1000000.0 AS start_ms,
    wall_ns / 1000000.0 AS path_ms, compute_ns / 1000000.0 AS compute_ms, ready_ns / 1000000.0 AS ready_ms,
    io_ns / 1000000.0 AS io_ms, (child_ns + wait_ns) / 1000000.0 AS wait_ms, unknown_ns / 1000000.0 AS unknown_ms, command_line
FROM path_steps
ORDER BY step NULLS LAST
