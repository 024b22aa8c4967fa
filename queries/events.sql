-- description: How many records there are of each event
-- place in list: 3000
-- example: build.etl events
-- columns: provider, event, version, count
-- column count: Records in the whole trace
SELECT provider, event, version, count
FROM events
ORDER BY count DESC NULLS LAST, provider NULLS LAST, event NULLS LAST, version NULLS LAST
