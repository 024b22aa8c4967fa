-- description: The same, with time in system and library code given to your line that called it
-- place in list: 203
-- needs: samples
-- columns: function, module, file, line, samples, self_ms, self_pct, total_ms, total_pct, interrupt_ms, top_tool
-- keys: function, module, file, line
-- measure: self_ms
-- bar: self_pct
-- optional: interrupt_ms, samples, total_ms, top_tool, module, total_pct
WITH ranked AS (
    SELECT *, ROW_NUMBER() OVER (PARTITION BY function, module, file, line ORDER BY self_ns DESC, total_ns DESC, tool DESC) AS place
    FROM own_line_weights
), summed AS (
    SELECT function, module, file, line, sum(samples) AS samples, sum(self_ns) AS self_ns, sum(total_ns) AS total_ns,
        sum(interrupt_ns) AS interrupt_ns, max(CASE WHEN place = 1 THEN tool END) AS top_tool
    FROM ranked
    GROUP BY function, module, file, line
)
SELECT function, module, file, line, samples, self_ns / 1000000.0 AS self_ms, 100.0 * self_ns / all_ns AS self_pct,
    total_ns / 1000000.0 AS total_ms, 100.0 * total_ns / all_ns AS total_pct, interrupt_ns / 1000000.0 AS interrupt_ms, top_tool
FROM summed CROSS JOIN (SELECT sum(self_ns) AS all_ns FROM own_line_weights) AS everything
ORDER BY self_ns DESC NULLS LAST, total_ns DESC NULLS LAST, function NULLS LAST, module NULLS LAST, file NULLS LAST, line NULLS LAST
