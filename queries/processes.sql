-- description: The tree of processes, with lifetimes and command lines
-- place in list: 2500
-- example: build.etl processes --process make
-- needs: processes | samples | switches
-- columns: process, pid, parent_pid, start_ms, end_ms, cpu_ms, exit_code, command_line, tree_cpu_ms, depth, exit_status, service
-- column start_ms: When it started; empty if before the trace
-- column depth: How many selected ancestors it has
-- indent: process
-- rank: tree_cpu_ms
-- optional: exit_status, service, tree_cpu_ms, parent_pid, exit_code
SELECT process, pid, parent_pid,
    CASE WHEN started THEN start_ns / 1000000.0 END AS start_ms,
    CASE WHEN exit_ns IS NOT NULL THEN end_ns / 1000000.0 END AS end_ms,
    cpu_ns / 1000000.0 AS cpu_ms, exit_code, command_line, tree_cpu_ns / 1000000.0 AS tree_cpu_ms, depth,
    exit_status, service
FROM processes
ORDER BY tree_order NULLS LAST
