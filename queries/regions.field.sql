-- description: Regions by their first field. For another, give its name, as in --by TargetName
-- place in list: 1403
-- argument: [GLOB]
-- needs: regions
-- columns: provider, region, field, value, count, total_ms, median_ms, max_ms, compute_ms, ready_ms, io_ms, wait_ms, unknown_ms, unmatched, slowest
-- keys: provider, region, field, value
-- measure: total_ms
-- optional: provider, field, slowest, unmatched, unknown_ms, ready_ms, io_ms, wait_ms, compute_ms
-- if empty: No region in this scope has a field.
-- hint: Next: any report with --region NAME[FIELD=VALUE].
SELECT provider, region, field, value, count, total_ns / 1000000.0 AS total_ms, median_ns / 1000000.0 AS median_ms, max_ns / 1000000.0 AS max_ms,
    compute_ns / 1000000.0 AS compute_ms, ready_ns / 1000000.0 AS ready_ms, io_ns / 1000000.0 AS io_ms, wait_ns / 1000000.0 AS wait_ms,
    unknown_ns / 1000000.0 AS unknown_ms, unmatched, slowest_instance AS slowest
FROM region_field_totals
ORDER BY total_ns DESC NULLS LAST, provider NULLS LAST, region NULLS LAST, field NULLS LAST, value NULLS LAST
