subdir('replay')
subdir('tally')
subdir('model')

analysis = declare_dependency(
  link_with: static_library('analysis', 'analysis.c', 'load.c', dependencies: model),
  dependencies: model)

subdir('findings')
subdir('comparison')
