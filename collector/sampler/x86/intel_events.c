#include "collector/sampler/x86/intel_events.h"

IntelEventMeaning intel_event_meaning(uint64_t config)
{
    switch (config & 0xffff) {
    case 0x01cd:
    case 0x05d0: /* E-cores */
        return (IntelEventMeaning){OPERATION_LOAD, .has_latency = true, .takes_threshold = true};
    case 0x02cd:
    case 0x06d0: /* E-cores */
        return (IntelEventMeaning){OPERATION_STORE, .has_latency = true};
    case 0x82d0:
        return (IntelEventMeaning){OPERATION_STORE};
    case 0x81d0:
        return (IntelEventMeaning){OPERATION_LOAD};
    case 0x0404: /* Knights Landing's loads that miss L2, its last cache */
        return (IntelEventMeaning){OPERATION_LOAD, LEVEL_MEMORY};
    case 0x0204:
        return (IntelEventMeaning){OPERATION_LOAD, LEVEL_L2};
    case 0x8203:
        return (IntelEventMeaning){.is_auxiliary = true};
    default:
        return (IntelEventMeaning){OPERATION_NONE};
    }
}
