-- description: How much of each program's time is computing, I/O and waiting
-- place in list: 700
-- example: build.etl breakdown --process make
-- needs: switches | samples
-- columns: tool, count, wall_ms, compute_ms, ready_ms, io_ms, child_ms, wait_ms, unknown_ms, cpu_ms
-- column count: How many processes ran it
-- column wall_ms: Its lifetime: the sum of the next six columns
-- keys: tool
-- measure: wall_ms
-- bar: compute_ms, ready_ms, io_ms, child_ms, wait_ms, unknown_ms
-- optional: cpu_ms, unknown_ms, ready_ms, child_ms, count
WITH summed AS (
    SELECT process, count(*) AS processes,
        sum(wall_ns) AS wall_ns, sum(compute_ns) AS compute_ns, sum(ready_ns) AS ready_ns,
        sum(io_ns) AS io_ns, sum(child_ns) AS child_ns, sum(wait_ns) AS wait_ns,
        sum(unknown_ns) AS unknown_ns, sum(cpu_ns) AS cpu_ns
    FROM process_times
    GROUP BY process
)
SELECT process AS tool, processes AS count,
    wall_ns / 1000000.0 AS wall_ms, compute_ns / 1000000.0 AS compute_ms, ready_ns / 1000000.0 AS ready_ms, io_ns / 1000000.0 AS io_ms,
    child_ns / 1000000.0 AS child_ms, wait_ns / 1000000.0 AS wait_ms, unknown_ns / 1000000.0 AS unknown_ms, cpu_ns / 1000000.0 AS cpu_ms
FROM summed
ORDER BY compute_ns + ready_ns + io_ns DESC NULLS LAST, process NULLS LAST
