-- description: The same for each address and port at the other end
-- place in list: 2301
-- needs: network
-- columns: peer, protocol, process, count, sent_bytes, received_bytes
-- if empty: Nothing was sent or received in this scope.
-- Windows gives the far end of a TCP connection as its destination, whichever way the bytes went.
SELECT CASE WHEN protocol = 'udp' AND operation = 'receive' THEN source ELSE destination END AS peer, protocol, process, count(*) AS count,
    sum(CASE WHEN operation = 'send' THEN bytes ELSE 0 END) AS sent_bytes,
    sum(CASE WHEN operation = 'receive' THEN bytes ELSE 0 END) AS received_bytes
FROM network
GROUP BY peer, protocol, process
ORDER BY sum(bytes) DESC NULLS LAST, peer NULLS LAST, protocol NULLS LAST, process NULLS LAST
