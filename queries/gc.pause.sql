-- description: Each pause, the longest first
-- place in list: 1601
-- needs: gc
-- columns: process, pid, start_ms, duration_ms, generation, reason
-- column duration_ms: A pause, from suspending the threads to restarting them; a collection, from its start to its stop
-- column reason: Why it collected
-- bar: duration_ms
-- optional: pid
-- if empty: .NET paused nothing in this scope.
SELECT process, pid, start_ns / 1000000.0 AS start_ms, duration_ns / 1000000.0 AS duration_ms, generation, reason
FROM gc_pauses
ORDER BY duration_ns DESC NULLS LAST, start_ns NULLS LAST, process_id NULLS LAST
