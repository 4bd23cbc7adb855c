/* A QEMU plugin for the guest layout "two", which shares no code with numaprof. It passes every
 * load and store of user code through a direct-mapped cache for each CPU, and counts the misses by
 * whether the physical address is on that CPU's node. At each mark it appends "LOCAL REMOTE" to the
 * file of its argument, out=FILE. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "mark.h"

/* Debian ships no qemu-plugin.h, so these are the few calls that are needed. */
typedef void TranslatedFn(uint64_t plugin, void *block);
typedef void AccessedFn(unsigned cpu, uint32_t access, uint64_t address, void *context);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, TranslatedFn *callback);
size_t qemu_plugin_tb_n_insns(const void *block);
uint64_t qemu_plugin_tb_vaddr(const void *block);
void *qemu_plugin_tb_get_insn(const void *block, size_t index);
void qemu_plugin_register_vcpu_mem_cb(void *instruction, AccessedFn *callback, int flags,
                                      int directions, void *context);
void *qemu_plugin_get_hwaddr(uint32_t access, uint64_t address);
uint64_t qemu_plugin_hwaddr_phys_addr(const void *physical);
int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv);

#ifndef PLUGIN_VERSION
#define PLUGIN_VERSION 1 /* QEMU 9 and later want 2 */
#endif
const int qemu_plugin_version = PLUGIN_VERSION;

enum { CPUS = 4, CPUS_PER_NODE = 2, NODE_SHIFT = 30, LINE_SHIFT = 6, LOADS_AND_STORES = 3 };
enum { CACHE_LINES = (4 << 20) >> LINE_SHIFT };

static uint64_t cached_lines[CPUS][CACHE_LINES];
static unsigned long misses[2];
static FILE *out;

static void count_access(unsigned cpu, uint32_t access, uint64_t address, void *context)
{
    (void)context;
    if (address == TRAFFIC_MARK_ADDRESS) {
        fprintf(out, "%lu %lu\n", misses[0], misses[1]);
        fflush(out);
        memset(misses, 0, sizeof misses);
        return;
    }
    const void *physical = qemu_plugin_get_hwaddr(access, address);
    if (!physical)
        return;
    uint64_t line = qemu_plugin_hwaddr_phys_addr(physical) >> LINE_SHIFT;
    uint64_t *slot = &cached_lines[cpu][line % CACHE_LINES];
    /* Node 0 is the first GiB. For node 1, QEMU 7 gives addresses that are too high. */
    unsigned node = line >> (NODE_SHIFT - LINE_SHIFT) > 0;
    if (*slot != line)
        misses[node != cpu / CPUS_PER_NODE]++;
    *slot = line;
}

/* The firmware and the kernel's unpacker run below 4 GiB, and the kernel in the upper half.
 * Programs that are position-independent, and all libraries, lie between. */
static void instrument(uint64_t plugin, void *block)
{
    (void)plugin;
    uint64_t address = qemu_plugin_tb_vaddr(block);
    bool is_user_code = address >> 32 != 0 && address >> 63 == 0;
    for (size_t i = 0; is_user_code && i < qemu_plugin_tb_n_insns(block); i++)
        qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(block, i), count_access, 0,
                                         LOADS_AND_STORES, NULL);
}

int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv)
{
    (void)info;
    if (argc != 1 || strncmp(argv[0], "out=", 4) != 0 || !(out = fopen(argv[0] + 4, "we")))
        return 1;
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, instrument);
    return 0;
}
