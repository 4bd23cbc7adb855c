sources = [
  'top_screen.c',
  'top_terminal.c',
]
uses = [cli_output, ncurses]

cli_top = declare_dependency(
  link_with: static_library('cli_top', sources, dependencies: uses),
  dependencies: uses)
