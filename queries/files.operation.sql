-- description: File operations by operation, failed ones too
-- place in list: 2202
-- needs: files
-- columns: operation, count, failed, bytes, io_ms, top_failure
-- keys: operation
-- measure: io_ms
-- bar: io_ms
-- optional: top_failure
SELECT operation, "count", failed, bytes, io_ns / 1000000.0 AS io_ms, top_failure
FROM files_by_operation
ORDER BY io_ns DESC NULLS LAST, operation NULLS LAST
