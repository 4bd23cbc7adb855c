# LD_PRELOAD names the agent in a folder called $PLATFORM, which glibc's loader replaces with one of
# these. So a 32-bit program finds a library that does nothing, where it would complain of one of
# the wrong class. musl's loader replaces nothing, and passes over a missing file in silence.
foreach platform : ['x86_64', 'haswell', 'xeon_phi']
  install_symlink(agent_name, pointing_to: '..' / agent_name, install_dir: agent_dir / platform)
endforeach

custom_target('empty 32-bit agent',
  output: agent_name,
  command: [cc.cmd_array(), '-m32', '-shared', '-nostdlib', '-x', 'c', '/dev/null', '-o', '@OUTPUT@'],
  install: true,
  install_dir: agent_dir / 'i686')
install_symlink(agent_name, pointing_to: '../i686' / agent_name, install_dir: agent_dir / 'i586')
