-- description: Waiting by the thread that ended it
-- place in list: 1103
-- needs: switches, wakeups
-- scope: busiest
-- columns: waker, waker_process, waker_pid, waker_tid, count, total_ms, max_ms
-- keys: waker, waker_process
-- measure: total_ms
-- bar: total_ms
-- optional: waker_pid, waker_process
SELECT waker, waker_process, waker_pid, waker_tid, count, total_ns / 1000000.0 AS total_ms, max_ns / 1000000.0 AS max_ms
FROM waker_waits
ORDER BY total_ns DESC NULLS LAST, waker_thread_id NULLS LAST, waker NULLS LAST
