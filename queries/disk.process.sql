-- description: Disk reads and writes by process
-- place in list: 2101
-- needs: disk | hard_faults
-- columns: process, pid, reads, read_bytes, writes, write_bytes, io_ms, busy_ms, hard_faults, flushes
-- keys: process
-- measure: io_ms
-- bar: io_ms
-- optional: flushes, busy_ms, hard_faults, reads, writes
SELECT process, pid, reads, read_bytes, writes, write_bytes, io_ns / 1000000.0 AS io_ms, busy_ns / 1000000.0 AS busy_ms, hard_faults, flushes
FROM disk_by_process
ORDER BY io_ns DESC NULLS LAST, process_id NULLS LAST
