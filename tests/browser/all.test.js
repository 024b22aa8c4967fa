// One process, so that all cases share one browser.

require("node:test").after(require("./support.js").closeBrowser);
for (const name of ["findings", "selection", "details", "page", "events", "large", "viewers"])
  require(`./${name}.cases.js`);
