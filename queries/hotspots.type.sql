-- description: The .NET types of which the most bytes were allocated
-- place in list: 210
-- needs: allocations
-- columns: type, samples, self, self_pct, total, total_pct, unit
-- keys: type
-- measure: self
-- bar: self_pct
-- optional: total_pct, total, unit
WITH shares AS (
    SELECT type, samples, bytes, CASE WHEN all_bytes > 0 THEN 100.0 * bytes / all_bytes END AS share
    FROM allocated_types CROSS JOIN (SELECT sum(bytes) AS all_bytes FROM allocated_types) AS everything
)
SELECT type, samples, bytes AS self, share AS self_pct, bytes AS total, share AS total_pct, 'bytes' AS unit
FROM shares
ORDER BY bytes DESC NULLS LAST, type NULLS LAST
