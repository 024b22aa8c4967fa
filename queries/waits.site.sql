-- description: Where your code waited, and for what
-- place in list: 1100
-- example: packets.etl waits --by thread
-- needs: switches
-- scope: busiest
-- columns: site, module, blocked_in, kind, count, total_ms, max_ms, evidence, reason
-- column kind: What it waited for: disk, paging, file, child, lock, sleep, network, pipe, rpc, ui, gpu, gc, idle or other
-- column count: How many waits
-- column total_ms: Their time
-- keys: site, module, blocked_in, kind
-- measure: total_ms
-- bar: total_ms
-- optional: reason, module, max_ms, evidence, blocked_in
WITH parts AS (
    SELECT site, module, blocked_in, kind, evidence, reason,
        sum(count) AS part_count, sum(total_ns) AS part_ns, max(max_ns) AS part_max_ns
    FROM site_waits
    GROUP BY site, module, blocked_in, kind, evidence, reason
), ranked AS (
    SELECT *, ROW_NUMBER() OVER (PARTITION BY site, module, blocked_in, kind ORDER BY part_ns DESC, evidence DESC, coalesce(reason, '') DESC) AS place
    FROM parts
), summed AS (
    SELECT site, module, blocked_in, kind, sum(part_count) AS waits, sum(part_ns) AS total_ns,
        max(part_max_ns) AS max_ns, max(CASE WHEN place = 1 THEN evidence END) AS main_evidence,
        max(CASE WHEN place = 1 THEN reason END) AS main_reason
    FROM ranked
    GROUP BY site, module, blocked_in, kind
)
SELECT site, module, blocked_in, kind, waits AS count, total_ns / 1000000.0 AS total_ms, max_ns / 1000000.0 AS max_ms,
    main_evidence AS evidence, main_reason AS reason
FROM summed
ORDER BY total_ns DESC NULLS LAST, site NULLS LAST, module NULLS LAST, blocked_in NULLS LAST, kind NULLS LAST
