-- description: Waiting by thread
-- place in list: 1102
-- needs: switches
-- scope: busiest
-- columns: process, pid, thread, tid, count, total_ms, max_ms, top_kind
-- keys: process, thread
-- measure: total_ms
-- bar: total_ms
-- optional: pid, top_kind, thread, process
WITH parts AS (
    SELECT thread_id, process, pid, thread, tid, kind,
        sum(count) AS part_count, sum(total_ns) AS part_ns, max(max_ns) AS part_max_ns
    FROM thread_waits
    GROUP BY thread_id, process, pid, thread, tid, kind
), ranked AS (
    SELECT *, ROW_NUMBER() OVER (PARTITION BY thread_id ORDER BY part_ns DESC, kind DESC) AS place
    FROM parts
), summed AS (
    SELECT thread_id, process, pid, thread, tid, sum(part_count) AS waits, sum(part_ns) AS total_ns,
        max(part_max_ns) AS max_ns, max(CASE WHEN place = 1 THEN kind END) AS main_kind
    FROM ranked
    GROUP BY thread_id, process, pid, thread, tid
)
SELECT process, pid, thread, tid, waits AS count, total_ns / 1000000.0 AS total_ms, max_ns / 1000000.0 AS max_ms,
    main_kind AS top_kind
FROM summed
ORDER BY total_ns DESC NULLS LAST, thread_id NULLS LAST
