-- description: The programs that the finish had to wait for
-- place in list: 900
-- example: build.etl critical-path --by step
-- needs: switches
-- scope: busiest
-- columns: tool, path_ms, compute_ms, ready_ms, io_ms, wait_ms, unknown_ms
-- keys: tool
-- measure: path_ms
-- bar: path_ms
-- optional: unknown_ms
WITH summed AS (
    SELECT process,
        sum(wall_ns) AS wall_ns, sum(compute_ns) AS compute_ns, sum(ready_ns) AS ready_ns,
        sum(io_ns) AS io_ns, sum(child_ns) AS child_ns, sum(wait_ns) AS wait_ns,
        sum(unknown_ns) AS unknown_ns
    FROM path_steps
    GROUP BY process
)
SELECT process AS tool, wall_ns / 1000000.0 AS path_ms, compute_ns / 1000000.0 AS compute_ms, ready_ns / 1000000.0 AS ready_ms,
    io_ns / 1000000.0 AS io_ms, (child_ns + wait_ns) / 1000000.0 AS wait_ms, unknown_ns / 1000000.0 AS unknown_ms
FROM summed
ORDER BY wall_ns DESC NULLS LAST, process NULLS LAST
