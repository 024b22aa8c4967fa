-- description: Waiting by what it was for
-- place in list: 1101
-- needs: switches
-- scope: busiest
-- columns: kind, count, total_ms, max_ms, evidence
-- keys: kind
-- measure: total_ms
-- bar: total_ms
-- optional: evidence
WITH parts AS (
    SELECT kind, evidence,
        sum(count) AS part_count, sum(total_ns) AS part_ns, max(max_ns) AS part_max_ns
    FROM site_waits
    GROUP BY kind, evidence
), ranked AS (
    SELECT *, ROW_NUMBER() OVER (PARTITION BY kind ORDER BY part_ns DESC, evidence DESC) AS place
    FROM parts
), summed AS (
    SELECT kind, sum(part_count) AS waits, sum(part_ns) AS total_ns,
        max(part_max_ns) AS max_ns, max(CASE WHEN place = 1 THEN evidence END) AS main_evidence
    FROM ranked
    GROUP BY kind
)
SELECT kind, waits AS count, total_ns / 1000000.0 AS total_ms, max_ns / 1000000.0 AS max_ms,
    main_evidence AS evidence
FROM summed
ORDER BY total_ns DESC NULLS LAST, kind NULLS LAST
