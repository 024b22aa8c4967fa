-- description: What each process sent and received by TCP and UDP
-- place in list: 2300
-- example: orders.etl network --by peer
-- needs: network
-- columns: process, pid, count, sent_bytes, received_bytes
-- column count: How many sends and receives
-- if empty: Nothing was sent or received in this scope.
SELECT process, pid, count(*) AS count,
    sum(CASE WHEN operation = 'send' THEN bytes ELSE 0 END) AS sent_bytes,
    sum(CASE WHEN operation = 'receive' THEN bytes ELSE 0 END) AS received_bytes
FROM network
GROUP BY process_id, process, pid
ORDER BY sum(bytes) DESC NULLS LAST, process_id NULLS LAST
