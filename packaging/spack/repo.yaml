repo:
  namespace: numaprof
