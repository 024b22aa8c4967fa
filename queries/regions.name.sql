-- description: How long applications' regions took, from each start event to its stop; GLOB matches provider/region
-- place in list: 1400
-- example: request.etl regions --by instance
-- argument: [GLOB]
-- needs: regions
-- columns: provider, region, count, total_ms, median_ms, max_ms, compute_ms, ready_ms, io_ms, wait_ms, unknown_ms, unmatched, slowest
-- column count: Regions with both a start and a stop; the times are of these alone
-- column total_ms: The sum of their lengths
-- column wait_ms: Time waiting for anything else, children included
-- column unknown_ms: Time that the trace cannot divide, as of a region that ends on another thread
-- keys: provider, region
-- measure: total_ms
-- optional: slowest, provider, unmatched, unknown_ms, ready_ms, io_ms, wait_ms, compute_ms
-- hint: Next: regions NAME --by instance or --by FIELD; any report with --region NAME#slowest.
SELECT provider, region, count, total_ns / 1000000.0 AS total_ms, median_ns / 1000000.0 AS median_ms, max_ns / 1000000.0 AS max_ms,
    compute_ns / 1000000.0 AS compute_ms, ready_ns / 1000000.0 AS ready_ms, io_ns / 1000000.0 AS io_ms, wait_ns / 1000000.0 AS wait_ms,
    unknown_ns / 1000000.0 AS unknown_ms, unmatched, slowest_instance AS slowest
FROM region_totals
ORDER BY total_ns DESC NULLS LAST, provider NULLS LAST, region NULLS LAST
