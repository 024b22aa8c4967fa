-- description: Time in DPCs and ISRs by driver, on the whole machine
-- place in list: 2400
-- example: build.etl interrupts --by cpu
-- needs: interrupts
-- columns: module, count, total_ms, max_ms
-- column count: How many DPCs and ISRs
-- column total_ms: Their time
-- keys: module
-- measure: total_ms
-- bar: total_ms
WITH summed AS (
    SELECT module, count(*) AS calls, sum(end_ns - start_ns) AS total_ns, max(end_ns - start_ns) AS max_ns
    FROM interrupts
    GROUP BY module
)
SELECT module, calls AS count, total_ns / 1000000.0 AS total_ms, max_ns / 1000000.0 AS max_ms
FROM summed
ORDER BY total_ns DESC NULLS LAST, module NULLS LAST
