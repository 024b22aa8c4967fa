-- description: File operations by operation, failed ones too
-- needs: files
-- columns: operation, count, failed, bytes, io_ms
-- keys: operation
-- measure: io_ms
-- bar: io_ms
WITH summed AS (
    SELECT operation, count(*) AS calls, sum(CAST(failed AS BIGINT)) AS failures, sum(bytes) AS moved,
        CASE WHEN count(io_ns) > 0 THEN sum(io_ns) END AS time_ns
    FROM file_io
    GROUP BY operation
)
SELECT operation, calls AS count, failures AS failed, moved AS bytes, time_ns / 1000000.0 AS io_ms
FROM summed
ORDER BY time_ns DESC NULLS LAST, operation NULLS LAST
