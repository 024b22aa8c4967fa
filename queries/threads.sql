-- description: Each thread, with where it began and where it spent its time
-- place in list: 2600
-- example: packets.etl threads
-- needs: processes | samples | switches
-- columns: process, pid, thread, tid, start_ms, end_ms, cpu_ms, start_function, top_function
-- column start_ms: When it started; empty if before the trace
-- column cpu_ms: Time on a CPU
-- optional: end_ms, start_ms, pid, start_function, thread, process
SELECT process, pid, thread, tid,
    CASE WHEN started THEN start_ns / 1000000.0 END AS start_ms,
    CASE WHEN ended THEN end_ns / 1000000.0 END AS end_ms,
    cpu_ns / 1000000.0 AS cpu_ms, start_function, top_function
FROM threads JOIN thread_functions USING (thread_id)
ORDER BY cpu_ns DESC NULLS LAST, thread_id NULLS LAST
