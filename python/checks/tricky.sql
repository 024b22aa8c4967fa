SELECT PID, Process FROM Processes WHERE "Process" = 'ld.exe';
WITH Busy AS (SELECT p.PID AS Id FROM processes AS P) SELECT max(ID) AS Highest FROM busy;
SELECT 'It''s \ Text' AS "Odd ""name""" FROM trace;
SELECT count(*) - 100000 AS below, count(*) * 100000000 AS above, count(DISTINCT pid) - 1000 AS pids FROM processes;
SELECT pid, length(process) - 100 AS short, row_number() OVER (ORDER BY process_id) - 5 AS place FROM processes;
SELECT sum(cpu_ns), max(cpu_ns), min(pid) FROM processes;
SELECT process, count(*) AS n FROM processes GROUP BY process HAVING count(*) > 1 ORDER BY count(*) DESC, process LIMIT 2;
SELECT process, count(*) AS n FROM processes GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 2;
SELECT process, count(*) FILTER (WHERE started) AS n FROM processes GROUP BY ALL;
SELECT pid, exit_ns FROM processes ORDER BY exit_ns DESC, pid LIMIT 3;
SELECT pid, exit_ns FROM processes ORDER BY exit_ns DESC NULLS FIRST, pid LIMIT 3;
SELECT sum(cpu_ns) AS nothing FROM processes WHERE pid < 0;
SELECT pid, cpu_ns / 7 AS part FROM processes;
SELECT process, process_id FROM processes QUALIFY row_number() OVER (PARTITION BY process ORDER BY process_id DESC) = 1;
SELECT pid, rank() OVER (ORDER BY process) AS r, dense_rank() OVER (ORDER BY process DESC) AS d FROM processes;
SELECT pid, lag(pid) OVER (PARTITION BY process ORDER BY process_id) AS previous FROM processes;
SELECT pid, first_value(pid) OVER (PARTITION BY process ORDER BY process_id DESC) AS latest FROM processes;
SELECT pid, sum(pid) OVER (ORDER BY process_id DESC ROWS UNBOUNDED PRECEDING) AS running FROM processes;
SELECT pid, count(*) OVER (ORDER BY process_id ROWS UNBOUNDED PRECEDING) AS running FROM processes;
SELECT pid, avg(pid) OVER (PARTITION BY process) AS mean, count(*) OVER () AS n FROM processes;
SELECT pid, row_number() OVER (ORDER BY exit_ns DESC, process_id DESC) AS place FROM processes;
SELECT c.pid, p.pid AS parent FROM processes c LEFT JOIN processes p ON c.parent_process_id = p.process_id;
SELECT c.pid, p.pid AS older FROM processes c JOIN processes p ON c.process = p.process AND p.start_ns < c.start_ns;
SELECT pid FROM processes WHERE process_id IN (SELECT parent_process_id FROM processes);
SELECT pid FROM processes WHERE process_id NOT IN (SELECT parent_process_id FROM processes);
SELECT pid FROM processes WHERE exit_code NOT IN (1, 2);
SELECT process, sum(CASE WHEN started THEN 1 ELSE 0 END) AS n FROM processes GROUP BY process;
SELECT process, sum(started) - 100 AS n FROM processes GROUP BY process;
SELECT 1 AS one, 1e6 AS million, 25E-1 AS small FROM processes;
SELECT process, sum(cpu_ns) AS cpu FROM processes GROUP BY process ORDER BY sum(cpu_ns) DESC, process LIMIT 2;
SELECT p.process, sum(c.cpu_ns) AS x, sum(p.cpu_ns) AS y FROM processes c JOIN processes p ON c.parent_pid = p.pid GROUP BY p.process;
SELECT c.pid FROM processes c, processes p WHERE c.parent_process_id = p.process_id AND p.process = 'make.exe';
SELECT c.pid FROM processes c JOIN processes p ON c.parent_process_id = p.process_id WHERE p.process = 'make.exe';
SELECT c.pid FROM processes c JOIN processes p ON c.parent_process_id = p.process_id AND p.process = 'make.exe' -- refused
;
SELECT c.pid, p.pid AS older FROM processes c LEFT JOIN processes p ON c.process = p.process AND p.start_ns < c.start_ns -- refused
;
SELECT c.pid, p.pid AS make FROM processes c LEFT JOIN processes p ON c.parent_pid = p.pid AND p.process = 'make.exe' -- refused
;
SELECT process, sum(cpu_ns) / sum(sum(cpu_ns)) OVER () AS share FROM processes GROUP BY process -- refused
;
SELECT process, rank() OVER (ORDER BY sum(cpu_ns)) AS place FROM processes GROUP BY process -- refused
;
SELECT pid, avg(cpu_ns) OVER (ORDER BY process_id) AS mean FROM processes -- refused
;
SELECT pid, sum(cpu_ns) OVER (ORDER BY process) AS running FROM processes -- refused
;
SELECT pid, sum(cpu_ns) OVER w AS running FROM processes WINDOW w AS (ORDER BY process) -- refused
;
SELECT pid, last_value(pid) OVER (PARTITION BY process) AS latest FROM processes -- refused
;
SELECT process, sum(1) AS n FROM processes GROUP BY process -- refused
;
