-- description: Disk reads and writes by disk
-- place in list: 2102
-- needs: disk | hard_faults
-- columns: disk, reads, read_bytes, writes, write_bytes, io_ms, busy_ms, hard_faults, flushes
-- keys: disk
-- measure: io_ms
-- bar: io_ms
-- optional: flushes, busy_ms, hard_faults, reads, writes
SELECT disk, reads, read_bytes, writes, write_bytes, io_ns / 1000000.0 AS io_ms, busy_ns / 1000000.0 AS busy_ms, hard_faults, flushes
FROM disk_by_disk
ORDER BY io_ns DESC NULLS LAST, disk NULLS LAST
