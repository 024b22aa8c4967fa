-- description: The time of each source line of FUNCTION, with --source DIR beside its text
-- place in list: 600
-- example: mixed.etl annotate transform_block --symbols programs/mixed --source programs/mixed
-- argument: FUNCTION
-- needs: samples
-- columns: file, line, samples, self_ms, self_pct, total_ms, total_pct, source
-- column source: The line's text, if `--source` has its file
-- top: all
-- optional: samples, total_pct, file, self_pct
SELECT file, line, samples, self_ns / 1000000.0 AS self_ms, 100.0 * self_ns / all_ns AS self_pct,
    total_ns / 1000000.0 AS total_ms, 100.0 * total_ns / all_ns AS total_pct, source
FROM source_lines CROSS JOIN (SELECT sum(time_ns) AS all_ns FROM thread_weights) AS everything
ORDER BY file NULLS LAST, line NULLS LAST
