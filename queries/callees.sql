-- description: What FUNCTION calls, and for how much time
-- place in list: 400
-- example: mixed.etl callees transform_block --symbols programs/mixed
-- argument: FUNCTION
-- needs: samples, stacks
-- columns: function, module, total_ms, total_pct
-- column total_ms: Time of the stacks in which FUNCTION calls it
-- keys: function, module
-- measure: total_ms
-- bar: total_pct
WITH summed AS (
    SELECT callee, callee_module, sum(total_ns) AS total_ns
    FROM call_edges
    WHERE from_argument
    GROUP BY callee, callee_module
)
SELECT callee AS function, callee_module AS module, total_ns / 1000000.0 AS total_ms, 100.0 * total_ns / all_ns AS total_pct
FROM summed CROSS JOIN (SELECT sum(time_ns) AS all_ns FROM thread_weights) AS everything
ORDER BY total_ns DESC NULLS LAST, callee NULLS LAST, callee_module NULLS LAST
