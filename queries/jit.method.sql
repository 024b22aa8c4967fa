-- description: The .NET methods that took longest to compile, without those that were compiled meanwhile
-- place in list: 1700
-- example: orders.etl jit --by process
-- events: *DotNETRuntime/Method/JittingStarted|*DotNETRuntime/Method/LoadVerbose
-- record: `etl-analyze record -o trace.etl -- COMMAND` or `PerfView collect`
-- columns: method, process, count, total_ms
-- column count: How many compilations; the runtime compiles a hot method again
-- column total_ms: The time from their starts to their ends, summed over threads
-- keys: method, process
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
), moments AS (
    SELECT thread_id, time_ns, event_id, 1 AS step FROM compiled
    UNION ALL
    SELECT thread_id, end_ns, -event_id, -1 FROM compiled WHERE end_ns > time_ns
    UNION ALL
    SELECT thread_id, end_ns, event_id, -1 FROM compiled WHERE end_ns = time_ns
), stretches AS (
    SELECT *, sum(step) OVER later AS depth, lead(time_ns) OVER later - time_ns AS length_ns
    FROM moments
    WINDOW later AS (PARTITION BY thread_id ORDER BY time_ns, event_id, step DESC)
), owned AS (
    -- Each stretch between two moments belongs to the innermost method.
    SELECT depth, length_ns, max(CASE WHEN step > 0 THEN event_id END) OVER (PARTITION BY thread_id, depth ORDER BY time_ns, event_id, step DESC) AS owner
    FROM stretches
)
SELECT (fields->>'$.MethodNamespace') || '.' || (fields->>'$.MethodName') AS method, process,
    count(DISTINCT event_id) AS count, sum(length_ns) / 1000000.0 AS total_ms
FROM compiled JOIN owned ON owner = event_id
WHERE depth > 0
GROUP BY method, process
ORDER BY total_ms DESC NULLS LAST, method NULLS LAST, process NULLS LAST
