-- description: Waits and runs far longer than usual, and what was behind each
-- place in list: 1300
-- example: packets.etl stalls --min 20ms
-- needs: switches
-- scope: busiest
-- columns: process, pid, thread, tid, start_ms, duration_ms, usual_ms, kind, site, waker_tid, chain, ongoing, evidence, reason, unclipped_ms, region
-- column kind: A kind of wait; or `ready`, waiting for a CPU; or `compute`, an unbroken run
-- column duration_ms: How long it lasted
-- column region: The innermost region of its thread that holds most of it, as `--region` takes it
-- if empty: No stalls: nothing held a thread up for far longer than is usual.
-- below: chain, site, region
-- optional: reason, evidence, pid, waker_tid, process, ongoing, thread, unclipped_ms, region
-- hint: "a ← b" reads: a, held up by b. `site` is where in your code.
SELECT process, pid, thread, tid, start_ns / 1000000.0 AS start_ms, duration_ns / 1000000.0 AS duration_ms,
    usual_ns / 1000000.0 AS usual_ms, kind, site, waker_tid, chain, ongoing, evidence, reason,
    unclipped_ns / 1000000.0 AS unclipped_ms, region
FROM stall_spells
ORDER BY is_background NULLS LAST, rank_ns DESC NULLS LAST, start_ns NULLS LAST, thread_id NULLS LAST, kind NULLS LAST
