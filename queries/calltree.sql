-- description: The tree of calls, from the threads' starts or, with --bottom-up, from the hot functions
-- place in list: 500
-- example: mixed.etl calltree --bottom-up --symbols programs/mixed
-- needs: samples, stacks
-- columns: function, module, total_ms, total_pct, depth, self_ms
-- column depth: 0 for a root; a row's parent is the nearest above it with one less
-- indent: function
-- rank: total_ms
-- optional: module
SELECT function, module, total_ns / 1000000.0 AS total_ms, 100.0 * total_ns / all_ns AS total_pct, depth, self_ns / 1000000.0 AS self_ms
FROM call_tree CROSS JOIN (SELECT sum(time_ns) AS all_ns FROM thread_weights) AS everything
ORDER BY node_id NULLS LAST
