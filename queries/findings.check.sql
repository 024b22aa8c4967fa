-- description: Each check: whether it found a problem, is clear, or lacks the events that it needs
-- place in list: 101
-- columns: kind, status, cost_ms, looks_for, threshold, record
-- column status: `found` if it is a problem here; else `clear`, or `not recorded` if the trace cannot tell
-- top: all
-- below: looks_for, threshold, record
SELECT * FROM checks ORDER BY status = 'found' DESC NULLS LAST, status DESC NULLS LAST, kind NULLS LAST
