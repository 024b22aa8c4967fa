-- description: Regions under the ones that hold them
-- argument: [GLOB]
-- needs: regions
-- columns: provider, region, count, total_ms, median_ms, max_ms, compute_ms, ready_ms, io_ms, wait_ms, unknown_ms, unmatched, slowest, depth, self_ms
-- indent: region
-- rank: total_ms
-- optional: slowest, provider, unmatched, unknown_ms, ready_ms, io_ms, wait_ms, compute_ms, median_ms
SELECT provider, region, count, total_ns / 1000000.0 AS total_ms, median_ns / 1000000.0 AS median_ms, max_ns / 1000000.0 AS max_ms,
    compute_ns / 1000000.0 AS compute_ms, ready_ns / 1000000.0 AS ready_ms, io_ns / 1000000.0 AS io_ms, wait_ns / 1000000.0 AS wait_ms,
    unknown_ns / 1000000.0 AS unknown_ms, unmatched, slowest_instance AS slowest, depth, self_ns / 1000000.0 AS self_ms
FROM region_tree
ORDER BY node_id NULLS LAST
