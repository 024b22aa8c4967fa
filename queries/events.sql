-- description: How many records there are of each event
-- example: build.etl events
-- columns: provider, event, version, count
SELECT provider, event, version, count
FROM events
ORDER BY count DESC NULLS LAST, provider NULLS LAST, event NULLS LAST, version NULLS LAST
