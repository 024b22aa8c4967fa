-- description: For how long each process's threads compiled
-- place in list: 1701
-- events: *DotNETRuntime/Method/JittingStarted|*DotNETRuntime/Method/LoadVerbose
-- record: `etl-analyze record -o trace.etl -- COMMAND` or `PerfView collect`
-- columns: process, pid, count, total_ms
-- keys: process
-- measure: total_ms
-- bar: total_ms
-- if empty: .NET compiled nothing from start to end in this scope.
WITH steps AS (
    SELECT event_id, time_ns, process_id, process, pid, thread_id, fields, fields->>'$.MethodID' AS method_id,
        CASE WHEN event = 'Method/JittingStarted' THEN 1 ELSE -1 END AS step
    FROM log_lines
    WHERE provider = 'Microsoft-Windows-DotNETRuntime' AND event IN ('Method/JittingStarted', 'Method/LoadVerbose')
), levelled AS (
    -- Compiling can run a class's constructor, and so compile other methods or even the same one.
    SELECT *, sum(step) OVER (PARTITION BY thread_id, method_id ORDER BY event_id) - least(step, 0) AS level
    FROM steps
), paired AS (
    SELECT *, lead(CASE WHEN step < 0 THEN time_ns END) OVER (PARTITION BY thread_id, method_id, level ORDER BY event_id) AS end_ns
    FROM levelled
), compiled AS (
    SELECT * FROM paired WHERE step > 0 AND end_ns IS NOT NULL
), nested AS (
    SELECT *, max(end_ns) OVER (PARTITION BY thread_id ORDER BY event_id) AS reach_ns FROM compiled
), stretches AS (
    SELECT *, reach_ns - greatest(time_ns, lag(reach_ns) OVER (PARTITION BY thread_id ORDER BY event_id)) AS added_ns FROM nested
)
SELECT process, pid, count(*) AS count, sum(added_ns) / 1000000.0 AS total_ms
FROM stretches
GROUP BY process_id, process, pid
ORDER BY total_ms DESC NULLS LAST, process_id NULLS LAST
