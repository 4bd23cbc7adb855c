/* Makes up a recording from a short script, so that a test knows the truth by construction.
 *
 * A line is a verb and KEY=VALUE words, quoted as in a shell. Numbers may be hexadecimal, or end
 * in K, M or G. Each record is a microsecond after the last. pid is 100 and tid is the pid unless
 * given. A `code` is "[MODULE!]FUNCTION[@FILE:LINE]", with inlined frames first and parted by
 * "|"; a `stack` is such codes, innermost first and parted by ";". Modules named lib* are the
 * system's. The verbs, with their keys:
 *
 *   machine  sockets=2 nodes=1 (a socket) cpus=2 (a node) hbm=0 expanders=0; CPUs and nodes count
 *            up, and HBM node i is near the CPUs of node i. This is the default machine.
 *            bytes (of each node) thp=always|madvise|never
 *            With cache=BYTES (a CPU), the timer's samples are told into cached and memory.
 *            remote_ns and remote_mib_s add measured links; local ones have 100 and 10,000.
 *   sampler  kind=timer|pebs|ibs|knl; stores have no latency, nor has anything on knl
 *   run      command host rank attach          coverage  first_touches affinity (0 to 2)
 *            argv env: words that are parted by spaces
 *   at       ms                                note      code text
 *   start    pid tid parent_pid parent_tid name existed sp       exit, exec, rename  name
 *   affinity cpus                              policy    mode nodes addr bytes move
 *   map      addr bytes path inode offset shared existed hugetlb
 *        unmap  addr bytes
 *   remap    addr bytes to new_bytes           module    name addr bytes
 *   variable module name addr bytes tls        small     stack count bytes
 *   alloc    addr bytes stack kind name allocator remembered populated
 *    free   addr kind
 *            variable statement: the source at the outermost frame, also for `small`
 *            after: the line after which a call may take that variable, which is a pointer
 *   touch    addr bytes node cpu code shift stack
 *   pages     addr bytes node shift
 *   sample   addr count stride cpu node store none code period level latency flags small us
 *   mark     name end                          loss      what count
 *   migrate  pages balancer                    usage     nodes bytes
 *   bulk     samples threads sites blocks seed: a large program; site i is at site_i.c:10, and
 *            each third site is first touched by the first thread alone
 *   cpu_time user_ms kernel_ms faults
 *   confine  nodes cpus locked cpuset          cpu_wait  running_ms waiting_ms
 *   headroom nodes free cache cpus idle_ms
 *   cut      leaves the end out */
#pragma once

#include "proto/batch.h"

/* Aborts on a script that it cannot read. Fails where the sink does. */
bool scenario_play(const char *script, const RecordSink *sink, GError **error);
