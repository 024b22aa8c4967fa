-- description: The threads that took the most time
-- place in list: 208
-- needs: samples
-- columns: process, pid, thread, tid, samples, self_ms, self_pct, total_ms, total_pct, interrupt_ms, note
-- keys: process, thread
-- measure: self_ms
-- bar: self_pct
-- optional: total_pct, total_ms, interrupt_ms, samples, note, thread, process
WITH summed AS (
    SELECT thread_id, process, pid, thread, tid, is_antivirus,
        sum(samples) AS samples, sum(time_ns) AS time_ns, sum(interrupt_ns) AS interrupt_ns
    FROM thread_weights
    GROUP BY thread_id, process, pid, thread, tid, is_antivirus
)
SELECT process, pid, thread, tid, samples, time_ns / 1000000.0 AS self_ms, 100.0 * time_ns / all_ns AS self_pct,
    time_ns / 1000000.0 AS total_ms, 100.0 * time_ns / all_ns AS total_pct, interrupt_ns / 1000000.0 AS interrupt_ms,
    CASE WHEN is_antivirus THEN 'antivirus' END AS note
FROM summed CROSS JOIN (SELECT sum(time_ns) AS all_ns FROM thread_weights) AS everything
ORDER BY time_ns DESC NULLS LAST, thread_id NULLS LAST
