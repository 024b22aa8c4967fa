-- description: Each program's share of the elapsed time, and how long it ran alone
-- place in list: 802
-- needs: switches | samples
-- columns: tool, weighted_ms, alone_ms
-- keys: tool
-- measure: weighted_ms
-- bar: weighted_ms
-- strip: cores
SELECT tool, weighted_ns / 1000000.0 AS weighted_ms, alone_ns / 1000000.0 AS alone_ms
FROM tool_shares
ORDER BY weighted_ns DESC NULLS LAST, tool NULLS LAST
