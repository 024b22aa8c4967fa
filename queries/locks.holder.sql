-- description: Waiting for locks by the thread that held them
-- place in list: 1201
-- needs: switches, wakeups
-- scope: busiest
-- columns: holder, holder_pid, holder_tid, count, total_ms, max_ms, max_waiters
-- keys: holder
-- measure: total_ms
-- bar: total_ms
-- optional: holder_pid
-- if empty: No thread waited for a lock.
SELECT holder, holder_pid, holder_tid, count, total_ns / 1000000.0 AS total_ms, max_ns / 1000000.0 AS max_ms, max_waiters
FROM lock_holders
ORDER BY total_ns DESC NULLS LAST, holder_thread_id NULLS LAST, holder NULLS LAST
