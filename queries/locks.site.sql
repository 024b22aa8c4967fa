-- description: Where threads waited for a lock, and who held it
-- place in list: 1200
-- example: packets.etl locks --by holder
-- needs: switches
-- scope: busiest
-- columns: site, module, count, total_ms, max_ms, max_waiters, top_holder, released_at
-- column count: How many waits; by holder, how many overlapped its turns with the lock
-- column total_ms: Their time; by holder, the part during which it held the lock
-- keys: site, module
-- measure: total_ms
-- bar: total_ms
-- optional: module, max_ms, released_at, top_holder
-- if empty: No thread waited for a lock.
SELECT site, module, count, total_ns / 1000000.0 AS total_ms, max_ns / 1000000.0 AS max_ms, max_waiters, top_holder,
    released_at
FROM lock_sites
ORDER BY total_ns DESC NULLS LAST, site NULLS LAST, module NULLS LAST
