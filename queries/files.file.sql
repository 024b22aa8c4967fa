-- description: File operations by file, failed ones too
-- place in list: 2200
-- example: build.etl files --by operation
-- needs: files
-- columns: path, count, failed, bytes, io_ms, top_failure
-- column count: How many operations
-- column io_ms: Their time; empty for pipes, devices, directory watches and unknown files
-- keys: path
-- measure: io_ms
-- bar: io_ms
-- optional: top_failure
SELECT path, "count", failed, bytes, io_ns / 1000000.0 AS io_ms, top_failure
FROM files_by_file
ORDER BY io_ns DESC NULLS LAST, path NULLS LAST
