-- description: Why it is slow: problems ranked by what removing them would save, and where the rest of the time goes
-- example: packets.etl findings
-- columns: rank, verdict, kind, cost_ms, cost_pct, count, start_ms, end_ms, victim, victim_pid, victim_tid, culprit, culprit_pid, culprit_tid, via, place, evidence, advice, next, inferred, subject, time_ms, subject_ms
-- keys: kind, culprit
-- measure: time_ms
-- shown: rank, verdict, kind, cost_ms, cost_pct, victim, culprit, via, evidence
-- below: evidence
-- optional: via, cost_pct
-- if empty: No findings: nothing was busy or held up. `findings --by check` tells what could not be checked.
SELECT * FROM findings ORDER BY rank NULLS LAST
