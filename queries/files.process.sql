-- description: File operations by process, failed ones too
-- place in list: 2201
-- needs: files
-- columns: process, pid, count, failed, bytes, io_ms
-- keys: process
-- measure: io_ms
-- bar: io_ms
SELECT process, pid, "count", failed, bytes, io_ns / 1000000.0 AS io_ms
FROM files_by_process
ORDER BY io_ns DESC NULLS LAST, process_id NULLS LAST
