-- description: The programs that took the most time
-- place in list: 209
-- needs: samples
-- columns: tool, samples, self_ms, self_pct, total_ms, total_pct, interrupt_ms, note
-- keys: tool
-- measure: self_ms
-- bar: self_pct
-- optional: total_pct, total_ms, interrupt_ms, samples, note
WITH summed AS (
    SELECT process, is_antivirus,
        sum(samples) AS samples, sum(time_ns) AS time_ns, sum(interrupt_ns) AS interrupt_ns
    FROM thread_weights
    GROUP BY process, is_antivirus
)
SELECT process AS tool, samples, time_ns / 1000000.0 AS self_ms, 100.0 * time_ns / all_ns AS self_pct,
    time_ns / 1000000.0 AS total_ms, 100.0 * time_ns / all_ns AS total_pct, interrupt_ns / 1000000.0 AS interrupt_ms,
    CASE WHEN is_antivirus THEN 'antivirus' END AS note
FROM summed CROSS JOIN (SELECT sum(time_ns) AS all_ns FROM thread_weights) AS everything
ORDER BY time_ns DESC NULLS LAST, process NULLS LAST
