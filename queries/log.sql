-- description: Applications' own events with their fields; GLOB matches provider/event
-- place in list: 1500
-- example: request.etl log --top 10
-- argument: [GLOB]
-- needs: log
-- columns: time_ms, process, pid, tid, provider, event, fields
-- optional: pid, process, provider
-- below: fields
SELECT time_ns / 1000000.0 AS time_ms, process, pid, tid, provider, event, fields
FROM log_lines
ORDER BY event_id NULLS LAST
