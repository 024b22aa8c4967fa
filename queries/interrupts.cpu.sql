-- description: Time in DPCs and ISRs by CPU, on the whole machine
-- place in list: 2401
-- needs: interrupts
-- columns: cpu, count, total_ms, max_ms
-- keys: cpu
-- measure: total_ms
-- bar: total_ms
WITH summed AS (
    SELECT cpu, count(*) AS calls, sum(end_ns - start_ns) AS total_ns, max(end_ns - start_ns) AS max_ns
    FROM interrupts
    GROUP BY cpu
)
SELECT cpu, calls AS count, total_ns / 1000000.0 AS total_ms, max_ns / 1000000.0 AS max_ms
FROM summed
ORDER BY total_ns DESC NULLS LAST, cpu NULLS LAST
