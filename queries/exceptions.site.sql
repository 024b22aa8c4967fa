-- description: The same, with a row for each message and site
-- place in list: 1801
-- events: *DotNETRuntime/Exception/Start
-- record: `etl-analyze record --provider dotnet:0x80b9::stack -o trace.etl -- COMMAND` or `PerfView collect`
-- columns: type, message, count, site
-- keys: type, message, site
-- measure: count
-- bar: count
-- below: message
-- if empty: .NET threw nothing in this scope.
WITH thrown AS (
    SELECT fields->>'$.ExceptionType' AS type, fields->>'$.ExceptionMessage' AS message, site, count(*) AS throws
    FROM log_lines LEFT JOIN log_sites USING (event_id)
    WHERE provider = 'Microsoft-Windows-DotNETRuntime' AND event = 'Exception/Start'
    GROUP BY type, message, site
)
SELECT type, message, throws AS count, site
FROM thrown
ORDER BY throws DESC NULLS LAST, type NULLS LAST, message NULLS LAST, site NULLS LAST
