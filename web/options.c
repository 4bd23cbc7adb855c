#include "web/web.h"

void web_options_add_to(WebOptions *options, GOptionContext *context)
{
    const GOptionEntry entries[] = {
        {"baseline", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->baselines,
         "Web page: compare with this earlier profile or job", "FILE"},
        {"source-map", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->source_maps,
         "Web page: look in NEW for sources that were in OLD", "OLD=NEW"},
        {"no-sources", 0, 0, G_OPTION_ARG_NONE, &options->omits_sources,
         "Web page: leave out source text and disassembly", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_option_context_add_main_entries(context, entries, NULL);
}

void web_options_clear(WebOptions *options)
{
    g_clear_pointer(&options->source_maps, g_strfreev);
    g_clear_pointer(&options->baselines, g_strfreev);
}
