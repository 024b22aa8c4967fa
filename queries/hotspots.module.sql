-- description: The modules that took the most time
-- place in list: 206
-- needs: samples
-- columns: module, samples, self_ms, self_pct, total_ms, total_pct, interrupt_ms, top_tool, note
-- column note: `antivirus` for security software
-- keys: module
-- measure: self_ms
-- bar: self_pct
-- optional: interrupt_ms, samples, total_ms, top_tool, note
WITH ranked AS (
    SELECT *, ROW_NUMBER() OVER (PARTITION BY module ORDER BY self_ns DESC, total_ns DESC, tool DESC) AS place
    FROM module_weights
), summed AS (
    SELECT module, is_antivirus, sum(samples) AS samples, sum(self_ns) AS self_ns, sum(total_ns) AS total_ns,
        sum(interrupt_ns) AS interrupt_ns, max(CASE WHEN place = 1 THEN tool END) AS top_tool
    FROM ranked
    GROUP BY module, is_antivirus
)
SELECT module, samples, self_ns / 1000000.0 AS self_ms, 100.0 * self_ns / all_ns AS self_pct,
    total_ns / 1000000.0 AS total_ms, 100.0 * total_ns / all_ns AS total_pct, interrupt_ns / 1000000.0 AS interrupt_ms, top_tool,
    CASE WHEN is_antivirus THEN 'antivirus' END AS note
FROM summed CROSS JOIN (SELECT sum(self_ns) AS all_ns FROM module_weights) AS everything
ORDER BY self_ns DESC NULLS LAST, total_ns DESC NULLS LAST, module NULLS LAST
