-- description: Regions under the ones that hold them
-- place in list: 1402
-- argument: [GLOB]
-- needs: regions
-- columns: provider, region, count, total_ms, median_ms, max_ms, compute_ms, ready_ms, io_ms, wait_ms, unknown_ms, unmatched, slowest, depth, self_ms
-- column depth: 0 for a region that no other holds; a row's parent is the nearest above it with one less
-- column self_ms: The part of their time in which no region that they hold was open
-- indent: region
-- rank: total_ms
-- optional: slowest, provider, unmatched, unknown_ms, ready_ms, io_ms, wait_ms, compute_ms, median_ms
SELECT provider, region, count, total_ns / 1000000.0 AS total_ms, median_ns / 1000000.0 AS median_ms, max_ns / 1000000.0 AS max_ms,
    compute_ns / 1000000.0 AS compute_ms, ready_ns / 1000000.0 AS ready_ms, io_ns / 1000000.0 AS io_ms, wait_ns / 1000000.0 AS wait_ms,
    unknown_ns / 1000000.0 AS unknown_ms, unmatched, slowest_instance AS slowest, depth, self_ns / 1000000.0 AS self_ms
FROM region_tree
ORDER BY node_id NULLS LAST
