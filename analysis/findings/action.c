#include "analysis/findings/action.h"

const char *action_kind_name(ActionKind kind)
{
    static const char *const names[ACTION_KIND_COUNT] = {
        [ACTION_PARTITION] = "partition",
        [ACTION_INTERLEAVE] = "interleave",
        [ACTION_BIND] = "bind",
        [ACTION_REPLICATE] = "replicate",
        [ACTION_HUGE_PAGES] = "huge-pages",
        [ACTION_SMALL_PAGES] = "small-pages",
        [ACTION_KEEP_FREED] = "keep-freed",
        [ACTION_PIN_THREADS] = "pin-threads",
        [ACTION_PAD] = "pad",
        [ACTION_PRIVATIZE] = "privatize",
        [ACTION_PREFER_HBM] = "prefer-hbm",
        [ACTION_DROP_POLICY] = "drop-policy",
        [ACTION_RUN_ON_NODE] = "run-on-node",
        [ACTION_REUSE_BLOCK] = "reuse-block",
        [ACTION_PLACE_BY_USERS] = "place-by-users",
        [ACTION_FRESH_PAGES] = "fresh-pages",
        [ACTION_WIDEN_AFFINITY] = "widen-affinity",
        [ACTION_REREAD_FILE] = "reread-file",
        [ACTION_DROP_PREFAULT] = "drop-prefault",
        [ACTION_ALLOW_NODE] = "allow-node",
        [ACTION_RESERVE_HUGE_PAGES] = "reserve-huge-pages",
        [ACTION_MAKE_ROOM] = "make-room",
    };
    return names[kind];
}
