-- description: Who calls FUNCTION, and for how much time
-- place in list: 300
-- example: mixed.etl callers pack_bits --symbols programs/mixed
-- argument: FUNCTION
-- needs: samples, stacks
-- columns: function, module, total_ms, total_pct
-- column total_ms: Time of the stacks in which it calls FUNCTION
-- keys: function, module
-- measure: total_ms
-- bar: total_pct
WITH summed AS (
    SELECT caller, caller_module, sum(total_ns) AS total_ns
    FROM call_edges
    WHERE to_argument
    GROUP BY caller, caller_module
)
SELECT caller AS function, caller_module AS module, total_ns / 1000000.0 AS total_ms, 100.0 * total_ns / all_ns AS total_pct
FROM summed CROSS JOIN (SELECT sum(time_ns) AS all_ns FROM thread_weights) AS everything
ORDER BY total_ns DESC NULLS LAST, caller NULLS LAST, caller_module NULLS LAST
