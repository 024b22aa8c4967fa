-- description: Marks set while recording, for --from and --to
-- place in list: 2900
-- example: request.etl marks
-- columns: mark, start_ms
-- column start_ms: When it was set
SELECT mark, time_ns / 1000000.0 AS start_ms
FROM marks
ORDER BY time_ns NULLS LAST, mark NULLS LAST
