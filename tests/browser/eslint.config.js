const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  js.configs.recommended,
  { languageOptions: { sourceType: "commonjs", globals: { ...globals.node, ...globals.browser } } },
  { files: ["src/report/**/*.js"], languageOptions: { sourceType: "script" } },
];
