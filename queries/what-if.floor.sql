-- description: The chain of a build's steps that no number of slots or cores can shorten
-- place in list: 1001
-- needs: switches
-- scope: busiest
-- columns: process, pid, start_ms, duration_ms, needed, command_line
-- column start_ms: When it would start with a slot and a core for every step, from the build's start
-- column duration_ms: How long it would take
-- keys: process, command_line
-- measure: duration_ms
-- rank: duration_ms
-- bar: duration_ms
-- below: command_line
-- optional: pid, needed
SELECT process, pid, start_ns / 1000000.0 AS start_ms, (end_ns - start_ns) / 1000000.0 AS duration_ms, needed, command_line
FROM floor_steps
ORDER BY start_ns NULLS LAST, process_id NULLS LAST
