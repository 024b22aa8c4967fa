-- description: Cores in use over time, in steps of --step
-- place in list: 801
-- needs: switches | samples
-- columns: start_ms, busy_cpus, ready_threads, top_tool, duration_ms
-- column duration_ms: The step's length
-- bar: busy_cpus
-- top: all
-- optional: duration_ms
WITH ranked AS (
    SELECT *, ROW_NUMBER() OVER (PARTITION BY start_ns ORDER BY running_ns DESC, tool DESC) AS place
    FROM core_use
), summed AS (
    SELECT start_ns, end_ns, sum(running_ns) AS busy_ns, sum(ready_ns) AS queued_ns,
        max(CASE WHEN place = 1 AND running_ns > 0 THEN tool END) AS top_tool
    FROM ranked
    GROUP BY start_ns, end_ns
)
SELECT start_ns / 1000000.0 AS start_ms, 1.0 * busy_ns / (end_ns - start_ns) AS busy_cpus,
    1.0 * queued_ns / (end_ns - start_ns) AS ready_threads, top_tool, (end_ns - start_ns) / 1000000.0 AS duration_ms
FROM summed
ORDER BY start_ns NULLS LAST
