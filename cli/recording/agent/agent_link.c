#include "cli/recording/agent/agent_link.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "cli/recording/agent/log_translator.h"
#include "cli/recording/agent/preload.h"
#include "cli/recording/agent/shadow_lookup.h"

#define MAX_WAITING_RECORDS (UINT64_C(4) << 20) /* past this the rings fill, and count the loss */
#define LINGER_NS NS_PER_S                      /* for late samples, and children yet to join */
#define START_PATIENCE_NS (30 * NS_PER_S)       /* loading libraries can take that long */
#define MAX_MISSING_NOTES 16
#define BURST_RECORDS 1000 /* in one poll */
#define SMALL_BLOCKS_NS (250 * NS_PER_MS)

typedef struct LinkedProcess {
    LoggedProcess *process;
    LogTranslator *translator;
    struct LinkedProcess *earlier; /* with the same pid */
    bool finished;                 /* all that it logged has been handed on */
} LinkedProcess;

/* An exec that the agent has yet to follow. */
typedef struct {
    uint64_t time_ns;
    char name[32];
} Exec;

struct AgentLink {
    char *preload;
    Resolver *resolver;
    ScriptStacks *scripts;
    Sequencer *out;
    PoolFile *file;
    GPtrArray *images;
    GHashTable *by_pid;    /* the newest LinkedProcess */
    GHashTable *by_offset; /* LoggedProcess */
    GHashTable *execs;     /* pid to Exec */
    GHashTable *missing;   /* the names of the programs that have had their note */
    uint64_t checked_ns;
    bool has_had_burst; /* the next might overflow a ring */
    /* Each poll begins an epoch, and short epochs leave fewer samples of small blocks in doubt. */
    uint64_t small_blocks_until_ns;
};

static void image_free(void *data)
{
    LinkedProcess *image = data;
    log_translator_free(image->translator);
    logged_process_free(image->process);
    g_free(image);
}

AgentLink *agent_link_new(const char *library_path, Resolver *resolver, Sequencer *out,
                          GError **error)
{
    g_autofree char *preload = preload_entry_for(library_path, error);
    if (!preload)
        return NULL;
    PoolFile *file = pool_file_new(error);
    if (!file)
        return NULL;
    AgentLink *link = g_new(AgentLink, 1);
    *link = (AgentLink){
        .preload = g_steal_pointer(&preload),
        .resolver = resolver,
        .scripts = script_stacks_new(resolver, out),
        .out = out,
        .file = file,
        .images = g_ptr_array_new_with_free_func(image_free),
        .by_pid = g_hash_table_new(NULL, NULL),
        .by_offset = g_hash_table_new(NULL, NULL),
        .execs = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .missing = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return link;
}

char **agent_link_environment(const AgentLink *link, char **environment)
{
    environment = preload_environment(link->preload, environment);
    return g_environ_setenv(environment, AGENT_VARIABLE, pool_file_locator(link->file), true);
}

bool agent_link_is_busy(const AgentLink *link)
{
    return link->has_had_burst || clock_now_ns() < link->small_blocks_until_ns;
}

static LinkedProcess *find_image(const AgentLink *link, uint32_t pid, uint64_t time_ns)
{
    LinkedProcess *image = g_hash_table_lookup(link->by_pid, GUINT_TO_POINTER(pid));
    while (image && image->process->start_ns > time_ns)
        image = image->earlier;
    return image && time_ns < image->process->end_ns ? image : NULL;
}

static void end_image(LinkedProcess *image, uint64_t time_ns)
{
    if (image && time_ns < image->process->end_ns)
        image->process->end_ns = time_ns;
}

static void add_image(AgentLink *link, LoggedProcess *process)
{
    process->parent =
        g_hash_table_lookup(link->by_offset, GSIZE_TO_POINTER(process->parent_offset));
    if (process->parent)
        process->parent->children++;
    LinkedProcess *image = g_new0(LinkedProcess, 1);
    image->process = process;
    image->translator = log_translator_new(process, link->resolver, link->scripts, link->out);
    image->earlier = g_hash_table_lookup(link->by_pid, GUINT_TO_POINTER(process->pid));
    end_image(image->earlier, process->start_ns);
    g_ptr_array_add(link->images, image);
    g_hash_table_insert(link->by_pid, GUINT_TO_POINTER(process->pid), image);
    g_hash_table_insert(link->by_offset, GSIZE_TO_POINTER(process->offset), process);
}

static void take_new_processes(AgentLink *link)
{
    uint64_t offset = pool_file_take_processes(link->file);
    if (!offset)
        return;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GSList) oldest_first = NULL;
    while (offset && !g_hash_table_contains(link->by_offset, GSIZE_TO_POINTER(offset)) &&
           g_hash_table_add(seen, GSIZE_TO_POINTER(offset))) {
        LoggedProcess *process = logged_process_open(link->file, offset, &offset);
        if (process)
            oldest_first = g_slist_prepend(oldest_first, process);
    }
    for (GSList *item = oldest_first; item; item = item->next)
        add_image(link, item->data);
}

void agent_link_poll(AgentLink *link)
{
    pool_file_advance_epoch(link->file);
    take_new_processes(link);
    size_t waiting = 0;
    for (guint i = 0; i < link->images->len; i++)
        waiting += ((LinkedProcess *)link->images->pdata[i])->process->record_count;
    for (guint i = 0; i < link->images->len; i++) {
        LinkedProcess *image = link->images->pdata[i];
        if (image->finished)
            continue;
        size_t before = image->process->record_count;
        if (waiting < MAX_WAITING_RECORDS || before == 0)
            logged_process_read_rings(image->process);
        else
            logged_process_read_journal(image->process);
        link->has_had_burst |= image->process->record_count > before + BURST_RECORDS;
    }
}

/* Adds a note unless the agent started in the process between the exec and that time. */
static void judge_exec(AgentLink *link, uint32_t pid, const Exec *exec, uint64_t until_ns)
{
    const LinkedProcess *image = g_hash_table_lookup(link->by_pid, GUINT_TO_POINTER(pid));
    for (; image; image = image->earlier)
        if (image->process->start_ns >= exec->time_ns && image->process->start_ns <= until_ns)
            return;
    if (g_hash_table_size(link->missing) == MAX_MISSING_NOTES ||
        !g_hash_table_add(link->missing, g_strdup(exec->name)))
        return;
    g_autofree char *text = g_strdup_printf(
        "The agent did not load into %s, so its heap blocks have no sites: only its mappings, "
        "globals and stacks have names. That is so for a static, setuid, 32-bit, musl or Go "
        "program, and for one started as another user, under a seccomp filter or without "
        "LD_PRELOAD.",
        exec->name);
    sequencer_add_note(link->out, "agent-missing", text, pid);
}

static void observe_exec(AgentLink *link, const Np__Event *event)
{
    end_image(find_image(link, event->pid, event->time_ns), event->time_ns);
    Exec *exec = g_hash_table_lookup(link->execs, GUINT_TO_POINTER(event->pid));
    const char *name = *event->exec->name ? event->exec->name : "a program";
    /* One exec may be reported twice, by perf and by eBPF. */
    if (exec && strncmp(exec->name, name, sizeof exec->name - 1) != 0)
        judge_exec(link, event->pid, exec, event->time_ns);
    exec = g_new(Exec, 1);
    exec->time_ns = event->time_ns;
    g_strlcpy(exec->name, name, sizeof exec->name);
    g_hash_table_insert(link->execs, GUINT_TO_POINTER(event->pid), exec);
}

void agent_link_observe(AgentLink *link, const Batch *batch)
{
    take_new_processes(link);
    for (size_t i = 0; i < batch->count[RECORD_EVENT]; i++) {
        const Np__Event *event = batch->events[i];
        LinkedProcess *image = find_image(link, event->pid, event->time_ns);
        if (event->what_case == NP__EVENT__WHAT_EXEC)
            observe_exec(link, event);
        else if (event->what_case == NP__EVENT__WHAT_TASK_EXIT && image)
            log_translator_end_thread(image->translator, event->tid, event->time_ns);
    }
}

void agent_link_name_samples(AgentLink *link, Sample *samples, size_t count)
{
    if (count)
        agent_link_poll(link);
    for (Sample *sample = samples; sample < samples + count; sample++) {
        LinkedProcess *image = find_image(link, sample->pid, sample->time_ns);
        if (!image || sample->operation == OPERATION_NONE || image->process->damaged)
            continue;
        ShadowAnswer answer = shadow_lookup(image->process, sample->address, sample->time_ns);
        if (answer.is_stale) {
            sample->flags |= SAMPLE_SHORT_LIVED;
            link->small_blocks_until_ns = sample->time_ns + SMALL_BLOCKS_NS;
        }
        if (answer.site)
            sample->small_block_stack =
                logged_site_stack(answer.site, answer.owner->pid, link->resolver);
    }
}

static bool is_gone(uint32_t pid)
{
    return kill((pid_t)pid, 0) < 0 && errno == ESRCH;
}

static void judge_execs(AgentLink *link, uint64_t watermark_ns)
{
    GHashTableIter iterator;
    void *pid;
    Exec *exec;
    g_hash_table_iter_init(&iterator, link->execs);
    while (g_hash_table_iter_next(&iterator, &pid, (void **)&exec)) {
        const LinkedProcess *image = g_hash_table_lookup(link->by_pid, pid);
        if ((image && image->process->start_ns >= exec->time_ns) ||
            watermark_ns > exec->time_ns + START_PATIENCE_NS) {
            judge_exec(link, GPOINTER_TO_UINT(pid), exec, UINT64_MAX);
            g_hash_table_iter_remove(&iterator);
        }
    }
}

static void remove_image(AgentLink *link, guint index)
{
    LinkedProcess *image = link->images->pdata[index];
    LoggedProcess *process = image->process;
    LinkedProcess *later = g_hash_table_lookup(link->by_pid, GUINT_TO_POINTER(process->pid));
    if (later != image) {
        while (later->earlier != image)
            later = later->earlier;
        later->earlier = image->earlier;
    } else if (image->earlier) {
        g_hash_table_insert(link->by_pid, GUINT_TO_POINTER(process->pid), image->earlier);
    } else {
        g_hash_table_remove(link->by_pid, GUINT_TO_POINTER(process->pid));
    }
    if (process->parent)
        process->parent->children--;
    g_hash_table_remove(link->by_offset, GSIZE_TO_POINTER(process->offset));
    logged_process_discard(process);
    g_ptr_array_remove_index_fast(link->images, index);
}

static void retire_images(AgentLink *link, uint64_t watermark_ns)
{
    for (guint i = link->images->len; i-- > 0;) {
        LinkedProcess *image = link->images->pdata[i];
        LoggedProcess *process = image->process;
        if (process->end_ns == NOT_ENDED && is_gone(process->pid))
            process->end_ns = clock_now_ns();
        else if (image->finished && !process->children &&
                 watermark_ns - process->end_ns > LINGER_NS)
            remove_image(link, i);
    }
}

void agent_link_flush(AgentLink *link, uint64_t watermark_ns)
{
    agent_link_poll(link);
    for (guint i = 0; i < link->images->len; i++) {
        LinkedProcess *image = link->images->pdata[i];
        if (image->finished)
            continue;
        image->finished = watermark_ns > image->process->end_ns;
        if (image->finished || watermark_ns == UINT64_MAX)
            logged_process_read_rings(image->process);
        log_translator_flush(image->translator, watermark_ns);
    }
    judge_execs(link, watermark_ns);
    if (watermark_ns != UINT64_MAX && watermark_ns > link->checked_ns + LINGER_NS / 4) {
        retire_images(link, watermark_ns);
        link->checked_ns = watermark_ns;
    }
}

bool agent_link_covers(const AgentLink *link, uint32_t pid, uint64_t time_ns)
{
    return find_image(link, pid, time_ns) != NULL;
}

void agent_link_free(AgentLink *link)
{
    if (!link)
        return;
    g_ptr_array_unref(link->images);
    g_hash_table_unref(link->by_pid);
    g_hash_table_unref(link->by_offset);
    g_hash_table_unref(link->execs);
    g_hash_table_unref(link->missing);
    script_stacks_free(link->scripts);
    pool_file_free(link->file);
    g_free(link->preload);
    g_free(link);
}
