-- description: For how long each number of cores was in use
-- place in list: 800
-- example: build.etl parallelism --by time --step 100ms
-- needs: switches | samples
-- columns: busy_cpus, wall_ms, wall_pct
-- column wall_ms: For how long
-- keys: busy_cpus
-- measure: wall_ms
-- bar: wall_pct
-- strip: cores
SELECT busy_cpus, wall_ns / 1000000.0 AS wall_ms, 100.0 * wall_ns / all_ns AS wall_pct
FROM busy_levels CROSS JOIN (SELECT sum(wall_ns) AS all_ns FROM busy_levels) AS everything
ORDER BY wall_ns DESC NULLS LAST, busy_cpus NULLS LAST
