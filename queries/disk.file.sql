-- description: Disk reads and writes by file
-- place in list: 2100
-- example: build.etl disk --process ld
-- needs: disk | hard_faults
-- columns: path, reads, read_bytes, writes, write_bytes, io_ms, busy_ms, hard_faults, flushes, note
-- column io_ms: The sum of the requests' times, queueing included
-- column note: Marks the file of a trace that was being recorded
-- keys: path
-- measure: io_ms
-- bar: io_ms
-- below: note
-- optional: flushes, busy_ms, hard_faults, reads, writes, note
SELECT path, reads, read_bytes, writes, write_bytes, io_ns / 1000000.0 AS io_ms, busy_ns / 1000000.0 AS busy_ms, hard_faults, flushes,
    CASE WHEN is_trace THEN 'a trace being recorded' END AS note
FROM disk_by_file
ORDER BY io_ns DESC NULLS LAST, path NULLS LAST
