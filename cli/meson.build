# Each folder is a library, and may use only those above it.
subdir('output')
subdir('loading')
subdir('recording')
subdir('import')
subdir('views')
subdir('annotate')
subdir('diff')
subdir('export')
subdir('doctor')
subdir('top')
subdir('placing')
subdir('commands')

cli = cli_commands

executable('numaprof', 'main.c', dependencies: cli, install: true)
