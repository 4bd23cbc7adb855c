cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  checks = []
  subdir('unit')
  subdir('races')
  subdir('bench')
  if get_option('fuzz')
    subdir('fuzz')
  endif
  alias_target('checks', checks)
endif
