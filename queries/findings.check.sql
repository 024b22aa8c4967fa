-- description: Each check: whether it found a problem, is clear, or lacks the events that it needs
-- columns: kind, status, cost_ms, looks_for, threshold, record
-- top: all
-- below: looks_for, threshold, record
SELECT * FROM checks ORDER BY status = 'found' DESC NULLS LAST, status DESC NULLS LAST, kind NULLS LAST
