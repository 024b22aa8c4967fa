-- description: What is wrong with the trace or missing from it, with advice
-- place in list: 3100
-- example: build.etl diagnostics
-- columns: severity, code, count, message, advice
-- column count: How often it was met
-- below: message, advice
SELECT severity, code, count, message, advice
FROM diagnostics
ORDER BY severity DESC NULLS LAST, count DESC NULLS LAST, code NULLS LAST
