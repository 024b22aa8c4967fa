-- description: What a change would gain; with no options, the usual ones ranked
-- place in list: 1000
-- example: build.etl what-if --faster ld=2
-- needs: switches
-- scope: busiest
-- columns: change, elapsed_ms, predicted_ms, change_pct, note
-- column note: What the prediction assumes
-- keys: change
-- measure: predicted_ms
-- below: note
SELECT change, elapsed_ns / 1000000.0 AS elapsed_ms, predicted_ns / 1000000.0 AS predicted_ms,
    100.0 * (predicted_ns - elapsed_ns) / elapsed_ns AS change_pct, note
FROM predictions
ORDER BY place NULLS LAST
