// Prism without the grammars of the web, which it would otherwise bring along.
declare module "prismjs/components/prism-core" {
  import Prism from "prismjs";
  export = Prism;
}
