-- description: The exceptions that .NET threw, each type with its commonest message and site
-- place in list: 1800
-- example: orders.etl exceptions --by site
-- events: *DotNETRuntime/Exception/Start
-- record: `etl-analyze record --provider dotnet:0x80b9::stack -o trace.etl -- COMMAND` or `PerfView collect`
-- columns: type, message, count, site, variants
-- column type: The exception's type
-- column message: Its message
-- column count: How often it was thrown, caught or not; throwing it again counts
-- column site: The innermost function of your own code; empty if no stack was recorded
-- keys: type
-- measure: count
-- bar: count
-- below: message
-- if empty: .NET threw nothing in this scope.
WITH thrown AS (
    SELECT fields->>'$.ExceptionType' AS type, fields->>'$.ExceptionMessage' AS message, site, count(*) AS throws
    FROM log_lines LEFT JOIN log_sites USING (event_id)
    WHERE provider = 'Microsoft-Windows-DotNETRuntime' AND event = 'Exception/Start'
    GROUP BY type, message, site
), ranked AS (
    SELECT *, sum(throws) OVER (PARTITION BY type) AS count, count(*) OVER (PARTITION BY type) AS variants,
        row_number() OVER (PARTITION BY type ORDER BY throws DESC, message, site) AS place
    FROM thrown
)
SELECT type, message, count, site, variants
FROM ranked
WHERE place = 1
ORDER BY count DESC NULLS LAST, type NULLS LAST
