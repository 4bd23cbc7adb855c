/* What the calls of numaprof.h and of the Fortran module do under `numaprof record`. */
#include "collector/agent/agent.h"
#include "collector/agent/api/numaprof.h"

/* Programs look this up by name, so its name and its arguments never change. */
EXPORT void numaprof_agent_annotate(int what, const void *address, size_t bytes, const char *text,
                                    size_t length);

void numaprof_agent_annotate(int what, const void *address, size_t bytes, const char *text,
                             size_t length)
{
    AgentRecord record = {
        .address = (uintptr_t)address, .bytes = bytes, .name = agent_name(text, length)};
    switch (what) {
    case NUMAPROF_INTERNAL_NAME:
        record.type = LOG_NAMED;
        if (record.name && address && bytes && record.bytes == bytes)
            agent_log_call(record, THIS_FRAME(), CALL_NAME);
        __asm__ volatile(""); /* a tail call would give up the frame */
        break;
    case NUMAPROF_INTERNAL_FORGET:
        record.type = LOG_NAMED_END;
        record.time_ns = system_now_ns();
        agent_log(record);
        break;
    case NUMAPROF_INTERNAL_BEGIN:
    case NUMAPROF_INTERNAL_END:
        record.type = what == NUMAPROF_INTERNAL_BEGIN ? LOG_REGION : LOG_REGION_END;
        record.time_ns = system_now_ns();
        if (record.name)
            agent_log(record);
        break;
    default:
        break;
    }
}
