sources = [
  'fuzz_analysis.c', 'fuzz_instructions.c', 'fuzz_perf_data.c', 'fuzz_plan.c', 'fuzz_profile.c',
  'fuzz_rings.c', 'fuzz_socket.c',
]

foreach source : sources
  checks += executable(fs.stem(source), source,
    dependencies: test_support,
    link_args: '-fsanitize=fuzzer')
endforeach
