-- description: The share of each process's stacks that reach the thread's start
-- place in list: 2800
-- example: mixed.etl stack-coverage
-- needs: samples
-- columns: process, pid, samples, complete_pct
-- column samples: The process's CPU samples
SELECT process, pid, samples, 100.0 * complete_ns / time_ns AS complete_pct
FROM stack_coverage
ORDER BY time_ns DESC NULLS LAST, process_id NULLS LAST
