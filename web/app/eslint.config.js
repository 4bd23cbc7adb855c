import typescript from "typescript-eslint";

const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML", "html"];

export default typescript.config({
  files: ["**/*.ts"],
  extends: typescript.configs.recommendedTypeChecked,
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    eqeqeq: "error",
    "no-restricted-properties": [
      "error",
      ...markupSinks.map((property) => ({
        property,
        message: "Names and source text must stay text: build elements with dom.ts.",
      })),
    ],
  },
});
