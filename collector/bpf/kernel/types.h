/* The kernel's types, with only the fields that are read. libbpf finds their offsets at load time.
 * A name that ends in ___SUFFIX is the same type as some other kernel has it. */
#pragma once

#include <linux/bpf.h>
#include <linux/ptrace.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
    int counter;
} atomic_t;

typedef struct {
    __s64 counter;
} atomic64_t;

struct list_head {
    struct list_head *next;
};

struct xa_node {
    unsigned char shift;
    void *slots[64];
};

struct xarray {
    void *xa_head;
};

struct idr {
    struct xarray idr_rt;
};

struct pid_namespace {
    struct idr idr;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct hlist_head {
    struct hlist_node *first;
};

struct pid {
    unsigned int level;
    struct hlist_head tasks[1];
    struct upid numbers[1];
};

struct ns_common {
    unsigned int inum;
};

struct user_namespace {
    struct ns_common ns;
};

typedef struct {
    __u32 val;
} kuid_t;

typedef struct {
    __u32 val;
} kgid_t;

typedef struct {
    __u64 val;
} kernel_cap_t;

struct cred {
    kuid_t uid, euid, suid;
    kgid_t gid, egid, sgid;
    kernel_cap_t cap_permitted;
    struct user_namespace *user_ns;
};

typedef struct {
    unsigned long bits[1];
} nodemask_t;

struct mempolicy {
    unsigned short mode;
    nodemask_t nodes;
};

struct mempolicy___before_one_mask {
    unsigned short flags;
    union {
        short preferred_node;
        nodemask_t nodes;
    } v;
};

struct zonelist {
    char unread;
};

struct zoneref {
    char unread;
};

struct page {
    char unread;
};

struct page___compound_mapcount {
    atomic_t compound_mapcount;
};

struct page___before_folios {
    struct list_head lru;
    void *mapping;
    unsigned long index;
};

struct folio {
    struct list_head lru;
    void *mapping;
    unsigned long index;
    atomic_t _entire_mapcount;
};

struct hstate {
    unsigned int order;
    struct list_head hugepage_activelist;
};

struct hugetlbfs_sb_info {
    struct hstate *hstate;
};

struct super_block {
    void *s_fs_info;
    unsigned long s_magic;
};

struct inode {
    struct super_block *i_sb;
    unsigned long i_ino;
    long long i_size;
};

struct qstr {
    const unsigned char *name;
};

struct dentry {
    struct qstr d_name;
};

struct path {
    struct dentry *dentry;
};

struct file {
    struct path f_path;
    struct inode *f_inode;
    void *f_mapping;
};

struct maple_tree {
    void *ma_root;
};

struct maple_range_64 {
    unsigned long pivot[15];
    void *slot[16];
};

struct maple_arange_64 {
    unsigned long pivot[9];
    void *slot[10];
};

struct ma_state {
    struct maple_tree *tree;
    unsigned long index;
    unsigned long last;
};

struct rb_node {
    struct rb_node *rb_right;
    struct rb_node *rb_left;
};

struct rb_root {
    struct rb_node *rb_node;
};

struct mm_struct {
    struct rb_root mm_rb;
    struct maple_tree mm_mt;
    unsigned long start_brk;
    unsigned long brk;
    unsigned long flags;
    atomic64_t hugetlb_usage;
    struct user_namespace *user_ns;
};

typedef struct {
    unsigned long __mm_flags[1];
} mm_flags_t;

struct mm_struct___flag_bitmap {
    mm_flags_t flags;
};

struct vm_area_struct {
    unsigned long vm_start;
    unsigned long vm_end;
    struct rb_node vm_rb;
    struct mm_struct *vm_mm;
    unsigned long vm_flags;
    void *anon_vma;
    unsigned long vm_pgoff;
    struct file *vm_file;
    struct mempolicy *vm_policy;
};

struct signal_struct {
    atomic_t live;
    struct pid *pids[2];
};

struct thread_info {
    __u32 status;
};

struct cpumask {
    unsigned long bits[1];
};

enum task_dumpable { TASK_DUMPABLE_OWNER = 1 };

struct task_exec_state {
    enum task_dumpable dumpable;
    struct user_namespace *user_ns;
};

struct hlist_node {
    struct hlist_node *next;
};

struct task_struct {
    struct thread_info thread_info;
    void *stack;
    unsigned int flags;
    struct cpumask cpus_mask;
    struct mm_struct *mm;
    struct task_exec_state *exec_state;
    unsigned int in_execve : 1;
    int pid;
    int tgid;
    struct pid *thread_pid;
    struct hlist_node pid_links[1];
    unsigned long min_flt;
    unsigned long maj_flt;
    const struct cred *real_cred;
    char comm[16];
    struct signal_struct *signal;
    struct mempolicy *mempolicy;
    unsigned long numa_pages_migrated;
};

struct trace_event_raw_mm_migrate_pages {
    unsigned long large_folio_split;
};

struct trace_event_raw_mmap_lock {
    __u64 memcg_id;
};

#pragma clang attribute pop

enum pageflags { PG_swapbacked };
enum zone_type { __MAX_NR_ZONES };
enum migrate_reason { MR_SYSCALL, MR_MEMPOLICY_MBIND, MR_NUMA_MISPLACED };

/* Constants of the kernel that BTF does not carry. */
#define PIDTYPE_TGID 1
#define GFP_MOVABLE 0x8
#define VM_PROTECTION 0x7 /* the same bits as PROT_READ, PROT_WRITE and PROT_EXEC */
#define VM_EXEC 0x4
#define VM_SHARED 0x8
#define VM_HUGETLB 0x400000
#define MAPPING_ANON 0x1
#define MMF_DUMPABLE_MASK 0x3
#define MPOL_MODE_MASK 0xff /* the bits above are flags */
#define MPOL_F_LOCAL_NODE 0x2
#define PF_EXITING 0x4
#define MAX_ERRNO 4095

static __always_inline __u64 read_word(const void *address)
{
    __u64 word = 0;
    bpf_probe_read_kernel(&word, sizeof word, address);
    return word;
}
