#!/bin/sh
# Stands in for a program whose speed and results depend on malloc's settings. It counts its runs
# in the file "runs". With keep-freed it is many times as fast; $1 says what huge pages do to it.
echo >>runs
case "${GLIBC_TUNABLES:-}" in
  *hugetlb*) eval "$1" ;;
esac
case "${GLIBC_TUNABLES:-}" in
  *mmap_max=0*) sleep 0.05 ;;
  *) sleep 0.4 ;;
esac
echo "result $(cat)"
