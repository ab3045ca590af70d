// For Jest's --filter: of the files that the project's own command selects, those that the run is narrowed to.
"use strict";
const { isWanted } = require("./report.cjs");

// Jest 30 looks for paths in the list, and earlier versions for objects.
module.exports = (files) => ({ filtered: files.filter(isWanted).flatMap((test) => [test, { test }]) });
