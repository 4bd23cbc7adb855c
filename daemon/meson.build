subdir('access')
subdir('worker')
subdir('supervisor')
subdir('service')

executable('numaprofd', 'main.c',
  dependencies: daemon,
  install: true,
  install_dir: get_option('sbindir'))
