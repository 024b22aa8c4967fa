-- description: Each executable file, with the symbols used or why there are none
-- place in list: 2700
-- example: mixed.etl modules --symbols programs/mixed
-- needs: modules
-- columns: module, path, samples, symbols
-- below: symbols
SELECT module, path, samples, symbols
FROM modules
ORDER BY samples DESC NULLS LAST, module NULLS LAST, module_id NULLS LAST
