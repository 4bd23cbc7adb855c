#include "symbolize/symbolizer.h"

#include "proto/message.h"
#include "symbolize/debug_info.h"
#include "symbolize/naming/trail.h"
#include "symbolize/struct_types.h"

enum { REQUESTS_PER_JOB = 4096 };

typedef struct {
    uint32_t stack;
    const char *allocator;
    size_t depth;
    TrailCall calls[];
} TrailRequest;

typedef struct {
    const Module *module;
    uint64_t address;
    uint64_t bytes;
    uint32_t location; /* 0 asks for variables */
    bool per_thread;
    TrailRequest *trail; /* if set, all else is unused */
} Request;

/* A job without requests ends the thread. */
typedef struct {
    GArray *requests;
    GPtrArray *answers; /* catalogs */
} Job;

struct Symbolizer {
    GArray *unsent;
    unsigned jobs_out;
    GThread *thread;
    GAsyncQueue *to_do;
    GAsyncQueue *done;
    int abandoned;
    /* Only the thread uses these. */
    GHashTable *infos; /* Module to DebugInfo */
    GHashTable *noted; /* the modules that have had their note */
    Debuginfod *servers;
    TrailReader *trails;
    StructTypes *types;
};

static char *or_empty(char *text)
{
    return text ? text : "";
}

static void answer_symbol(DebugInfo *info, const Request *request, GPtrArray *answers)
{
    g_autoptr(GArray) chain = debug_info_frames(info, request->address);
    if (chain->len == 0)
        return;
    g_autofree Np__Frame *frames = g_new(Np__Frame, chain->len);
    g_autofree Np__Frame **pointers = g_new(Np__Frame *, chain->len);
    for (guint i = 0; i < chain->len; i++) {
        const SourceFrame *source = &g_array_index(chain, SourceFrame, i);
        pointers[i] = &frames[i];
        np__frame__init(&frames[i]);
        frames[i].function = or_empty(source->name);
        frames[i].file = or_empty(source->file);
        frames[i].line = source->line;
        frames[i].function_line = source->function_line;
    }
    Np__Symbol symbol = NP__SYMBOL__INIT, *symbols = &symbol;
    symbol.location = request->location;
    symbol.n_frames = chain->len;
    symbol.frames = pointers;
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.n_symbols = 1;
    catalog.symbols = &symbols;
    g_ptr_array_add(answers, message_copy(&catalog.base));
}

static void answer_variables(Symbolizer *symbolizer, DebugInfo *info, const Request *request,
                             GPtrArray *answers)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(ElfSymbol));
    symbol_table_take_variables(debug_info_symbols(info), request->per_thread, request->address,
                                request->bytes, found);
    for (guint i = 0; i < found->len; i++) {
        const ElfSymbol *symbol = &g_array_index(found, ElfSymbol, i);
        SourceFrame source = debug_info_variable(info, symbol, request->per_thread);
        Np__Variable variable = NP__VARIABLE__INIT, *variables = &variable;
        variable.module = request->module->id;
        variable.address = symbol->address;
        variable.bytes = symbol->bytes;
        variable.name = source.name;
        variable.file = or_empty(source.file);
        variable.line = source.line;
        variable.per_thread = request->per_thread;
        /* One without a file is the compiler's own, such as a table of virtual functions. */
        if (source.file)
            variable.struct_type = struct_types_id(
                symbolizer->types, type_element_struct(die_type(&source.scope)), answers);
        Np__Catalog catalog = NP__CATALOG__INIT;
        catalog.n_variables = 1;
        catalog.variables = &variables;
        g_ptr_array_add(answers, message_copy(&catalog.base));
        g_free(source.name);
        g_free(source.file);
    }
}

/* Tells why a module has fewer names than it should, once for each module. */
static void note_problem(Symbolizer *symbolizer, const Module *module, const DebugInfo *info,
                         GPtrArray *answers)
{
    bool was_overwritten = debug_info_was_overwritten(info);
    g_autofree char *problem = module->role == MODULE_USER ? debug_info_problem(info) : NULL;
    if (!(was_overwritten || problem) || !g_hash_table_add(symbolizer->noted, (void *)module))
        return;
    g_autofree char *text =
        was_overwritten
            ? g_strdup_printf("%s was overwritten before its symbols were read.", module->path)
            : g_strdup_printf("Debug information of %s could not be read: %s.", module->path,
                              problem);
    Np__Note note = NP__NOTE__INIT, *notes = &note;
    note.code = was_overwritten ? "module-rebuilt" : "debug-info-unread";
    note.text = text;
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.n_notes = 1;
    catalog.notes = &notes;
    g_ptr_array_add(answers, message_copy(&catalog.base));
}

static void answer_block_type(Symbolizer *symbolizer, uint32_t stack, const BlockContent *content,
                              GPtrArray *answers)
{
    Np__BlockType type = NP__BLOCK_TYPE__INIT, *types = &type;
    type.stack = stack;
    type.struct_type = struct_types_id(symbolizer->types, content->type, answers);
    type.shape = content->shape;
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.n_block_types = 1;
    catalog.block_types = &types;
    if (type.struct_type)
        g_ptr_array_add(answers, message_copy(&catalog.base));
}

/* The symbols of a stack are asked for before its trail, so its modules are open. */
static void answer_trail(Symbolizer *symbolizer, TrailRequest *request, GPtrArray *answers)
{
    size_t depth = 0;
    for (TrailCall *call = request->calls; depth < request->depth; depth++, call++) {
        call->info = g_hash_table_lookup(symbolizer->infos, call->module);
        if (!call->info || debug_info_was_overwritten(call->info))
            break;
    }
    BlockContent content;
    Np__Catalog *catalog = trail_reader_read(symbolizer->trails, request->stack, request->allocator,
                                             request->calls, depth, &content);
    if (catalog)
        g_ptr_array_add(answers, catalog);
    answer_block_type(symbolizer, request->stack, &content, answers);
}

static void answer(Symbolizer *symbolizer, const Request *request, GPtrArray *answers)
{
    if (request->trail) {
        answer_trail(symbolizer, request->trail, answers);
        return;
    }
    const Module *module = request->module;
    DebugInfo *info = g_hash_table_lookup(symbolizer->infos, module);
    if (!info) {
        bool is_users = module->role == MODULE_USER;
        info = debug_info_fetch(module->binary, is_users, is_users ? symbolizer->servers : NULL);
        g_hash_table_insert(symbolizer->infos, (void *)module, info);
    }
    if (request->location)
        answer_symbol(info, request, answers);
    else
        answer_variables(symbolizer, info, request, answers);
    note_problem(symbolizer, module, info, answers);
}

static void free_job(void *pointer)
{
    Job *job = pointer;
    g_array_unref(job->requests);
    g_ptr_array_unref(job->answers);
    g_free(job);
}

static void do_job(Symbolizer *symbolizer, Job *job)
{
    for (guint i = 0; i < job->requests->len && !g_atomic_int_get(&symbolizer->abandoned); i++)
        answer(symbolizer, &g_array_index(job->requests, Request, i), job->answers);
    g_async_queue_push(symbolizer->done, job);
}

static void *work(void *context)
{
    Symbolizer *symbolizer = context;
    Job *job;
    while ((job = g_async_queue_pop(symbolizer->to_do))->requests->len > 0)
        do_job(symbolizer, job);
    free_job(job);
    return NULL;
}

static void free_info(void *info)
{
    debug_info_free(info);
}

static void clear_request(void *request)
{
    g_free(((Request *)request)->trail);
}

static GArray *requests_new(void)
{
    GArray *requests = g_array_new(FALSE, FALSE, sizeof(Request));
    g_array_set_clear_func(requests, clear_request);
    return requests;
}

Symbolizer *symbolizer_new(void)
{
    Symbolizer *symbolizer = g_new0(Symbolizer, 1);
    symbolizer->unsent = requests_new();
    symbolizer->to_do = g_async_queue_new_full(free_job);
    symbolizer->done = g_async_queue_new_full(free_job);
    symbolizer->infos = g_hash_table_new_full(NULL, NULL, NULL, free_info);
    symbolizer->trails = trail_reader_new();
    symbolizer->types = struct_types_new();
    symbolizer->noted = g_hash_table_new(NULL, NULL);
    symbolizer->servers = debuginfod_new();
    return symbolizer;
}

static void send_job(Symbolizer *symbolizer)
{
    Job *job = g_new(Job, 1);
    job->requests = symbolizer->unsent;
    job->answers = g_ptr_array_new_with_free_func(message_free);
    symbolizer->unsent = requests_new();
    symbolizer->jobs_out++;
    if (!symbolizer->thread)
        symbolizer->thread = g_thread_try_new("symbolizer", work, symbolizer, NULL);
    /* At the limit on processes there is no thread to be had. */
    if (symbolizer->thread)
        g_async_queue_push(symbolizer->to_do, job);
    else
        do_job(symbolizer, job);
}

static void add_request(Symbolizer *symbolizer, Request request)
{
    g_array_append_val(symbolizer->unsent, request);
    if (symbolizer->unsent->len == REQUESTS_PER_JOB)
        send_job(symbolizer);
}

void symbolizer_want_symbol(Symbolizer *symbolizer, const Module *module, uint32_t location,
                            uint64_t address)
{
    add_request(symbolizer, (Request){.module = module, .address = address, .location = location});
}

void symbolizer_want_variables(Symbolizer *symbolizer, const Module *module, bool per_thread,
                               uint64_t address, uint64_t bytes)
{
    add_request(symbolizer, (Request){module, address, bytes, .per_thread = per_thread});
}

void symbolizer_want_trail(Symbolizer *symbolizer, uint32_t stack, const char *allocator,
                           const StackCall *calls, size_t depth)
{
    TrailRequest *trail = g_malloc(sizeof *trail + depth * sizeof(TrailCall));
    *trail = (TrailRequest){stack, g_intern_string(allocator), depth};
    for (size_t i = 0; i < depth; i++)
        trail->calls[i] = (TrailCall){calls[i].module, .address = calls[i].address};
    add_request(symbolizer, (Request){.trail = trail});
}

void symbolizer_collect(Symbolizer *symbolizer, bool wait, Sequencer *out)
{
    if (symbolizer->unsent->len > 0)
        send_job(symbolizer);
    for (; symbolizer->jobs_out > 0; symbolizer->jobs_out--) {
        Job *job =
            wait ? g_async_queue_pop(symbolizer->done) : g_async_queue_try_pop(symbolizer->done);
        if (!job)
            break;
        for (guint i = 0; i < job->answers->len; i++)
            sequencer_add_catalog(out, job->answers->pdata[i]);
        free_job(job);
    }
}

void symbolizer_free(Symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    if (symbolizer->thread) {
        g_atomic_int_set(&symbolizer->abandoned, 1);
        g_array_set_size(symbolizer->unsent, 0);
        send_job(symbolizer);
        g_thread_join(symbolizer->thread);
    }
    trail_reader_free(symbolizer->trails);
    struct_types_free(symbolizer->types);
    g_hash_table_unref(symbolizer->infos);
    g_hash_table_unref(symbolizer->noted);
    debuginfod_free(symbolizer->servers);
    g_async_queue_unref(symbolizer->to_do);
    g_async_queue_unref(symbolizer->done);
    g_array_unref(symbolizer->unsent);
    g_free(symbolizer);
}
