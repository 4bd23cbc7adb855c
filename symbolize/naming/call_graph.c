#include "symbolize/naming/call_graph.h"

#include <string.h>

enum { MAX_TAIL_CALLS = 3, MAX_TAIL_CALLER_BYTES = 16 << 10, MAX_RANKED_BYTES = 1 << 20 };

/* The name without what stands in angle and square brackets, up to a clone's suffix. */
static char *without_arguments(const char *function)
{
    GString *name = g_string_new(NULL);
    int depth = 0;
    for (const char *at = function; *at && (depth > 0 || *at != '.'); at++) {
        depth += *at == '<' || *at == '[';
        if (depth == 0)
            g_string_append_c(name, *at);
        depth -= depth > 0 && (*at == '>' || *at == ']');
    }
    return g_strchomp(g_string_free(name, FALSE));
}

const char *function_base_name(const char *function)
{
    if (!function)
        return "";
    const char *symbol = g_strrstr(function, "operator");
    if (symbol && (symbol == function || symbol[-1] == ':') &&
        !g_ascii_isalnum(*(symbol += strlen("operator"))) && *symbol != '_') {
        if (g_str_has_prefix(symbol, " new"))
            return g_intern_static_string("new");
        g_autofree char *own =
            g_strndup(symbol, strchr("([", *symbol) ? 1 : strcspn(symbol, " <["));
        return g_intern_string(own);
    }
    g_autofree char *name = without_arguments(function);
    while (g_str_has_suffix(name, "::"))
        name[strlen(name) - 2] = '\0';
    const char *colon = strrchr(name, ':');
    return g_intern_string(colon ? colon + 1 : name);
}

bool function_is_constructor(const char *function)
{
    g_autofree char *name = without_arguments(function ? function : "");
    char *colons = g_strrstr(name, "::");
    if (!colons)
        return false;
    *colons = '\0';
    return g_str_equal(function_base_name(name), colons + 2);
}

bool function_name_allocates(const char *function)
{
    return function && (strcasestr(function, "alloc") || strstr(function, "memalign"));
}

bool function_name_frees(const char *function)
{
    return g_str_equal(function, "free") || g_str_equal(function, "munmap") ||
           g_str_has_prefix(function, "operator delete") || g_str_has_prefix(function, "_Zd");
}

static int count_tail_calls(const MachineCode *code, uint64_t entry, const char *callee, int depth,
                            GArray *jumps)
{
    ElfSymbol function;
    if (depth == MAX_TAIL_CALLS || !machine_code_function(code, entry, &function) ||
        function.bytes > MAX_TAIL_CALLER_BYTES)
        return 0;
    int count = 0;
    MachineOp jump = {.next = function.address};
    while (jump.next < function.address + function.bytes &&
           machine_code_decode(code, jump.next, &jump)) {
        if (!jump.callee || (jump.lead != LEADS_TO_JUMP && jump.lead != LEADS_TO_BRANCH))
            continue;
        int found = function_base_name(jump.callee) == callee
                        ? 1
                        : count_tail_calls(code, jump.target, callee, depth + 1, jumps);
        if (found > 0)
            g_array_append_val(jumps, jump.address);
        count += found;
    }
    return count;
}

bool call_graph_find_tail_calls(const MachineCode *code, uint64_t entry, const char *callee,
                                GArray *jumps)
{
    return *callee && count_tail_calls(code, entry, g_intern_string(callee), 0, jumps) == 1;
}

typedef struct {
    MachineOp operation;
    int visited;      /* successors */
    int calls_before; /* on the longest path from the entry */
} Node;

/* The function's instructions, each after all that it leads to, loops apart. */
static GPtrArray *list_in_postorder(const MachineCode *code, const ElfSymbol *function,
                                    GHashTable *nodes)
{
    GPtrArray *order = g_ptr_array_new();
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    for (uint64_t address = function->address;;) {
        Node node = {0};
        if (address - function->address < function->bytes &&
            !g_hash_table_contains(nodes, (void *)address) &&
            machine_code_decode(code, address, &node.operation)) {
            g_ptr_array_add(path, g_memdup2(&node, sizeof node));
            g_hash_table_insert(nodes, (void *)address, path->pdata[path->len - 1]);
        }
        while (path->len > 0 && ((Node *)path->pdata[path->len - 1])->visited == 2)
            g_ptr_array_add(order, g_ptr_array_steal_index(path, path->len - 1));
        if (path->len == 0)
            return order;
        Node *last = path->pdata[path->len - 1];
        address = machine_op_successor(&last->operation, last->visited++);
    }
}

CallRank call_graph_rank(const MachineCode *code, DebugInfo *info, uint64_t return_address,
                         uint32_t first_line, uint32_t last_line)
{
    ElfSymbol function;
    if (!machine_code_function(code, return_address - 1, &function) ||
        function.bytes > MAX_RANKED_BYTES)
        return (CallRank){0};
    g_autoptr(GHashTable) nodes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GPtrArray) order = list_in_postorder(code, &function, nodes);
    int rank = -1, total = 0;
    /* The longest path counts, since a failure with STAT= goes past the later calls. */
    for (guint i = order->len; i-- > 0;) {
        Node *node = order->pdata[i];
        int calls = node->calls_before;
        if (node->operation.lead == LEADS_TO_CALL &&
            function_name_allocates(node->operation.callee)) {
            SourceFrame source = debug_info_line(info, node->operation.address);
            g_free(source.file);
            if (node->operation.next == return_address)
                rank = calls;
            calls += source.line >= first_line && source.line <= last_line;
            total = MAX(total, calls);
        }
        for (int number = 0; number < 2; number++) {
            Node *next =
                g_hash_table_lookup(nodes, (void *)machine_op_successor(&node->operation, number));
            if (next)
                next->calls_before = MAX(next->calls_before, calls);
        }
    }
    return rank >= 0 ? (CallRank){rank, total} : (CallRank){0};
}
