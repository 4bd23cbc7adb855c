foreach source : ['daemon_throughput.c', 'large_server.c', 'long_recording.c']
  executable(fs.stem(source), source,
    dependencies: test_support,
    build_by_default: false)
endforeach
