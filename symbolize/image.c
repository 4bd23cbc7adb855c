#include "symbolize/image.h"

/* Without the file, only the mapping is known, and offsets in it stand in for ELF addresses. */
bool image_of(const Module *module, const Np__Event *event, Image *image)
{
    const Np__Mapping *mapping = event->mapping;
    *image = (Image){.start = mapping->address,
                     .end = mapping->address + mapping->bytes,
                     .bias = mapping->address - mapping->offset,
                     .module = module,
                     .from_ns = event->time_ns};
    const Binary *binary = module->binary;
    if (!binary)
        return mapping->executable && image->start < image->end;
    if (!mapping->executable)
        image->bias = mapping->address - binary->image_start;
    else if (!binary_bias(binary, mapping->address, mapping->bytes, mapping->offset, &image->bias))
        return false;
    image->start = image->bias + binary->image_start;
    image->end = image->bias + binary->image_end;
    return image->start < image->end;
}

static bool maps_file(const Np__Event *event)
{
    return event->what_case == NP__EVENT__WHAT_MAPPING &&
           classify_mapping(event->mapping) == NP__MAPPING__KIND__FILE;
}

bool image_has_moved_code(ImageMap *images, const Np__Event *event)
{
    const Image *image =
        image_map_find(images, event->pid, event->time_ns, event->mapping->address);
    return image && image->module->binary && !maps_file(event);
}

const Np__Event *image_origin_of_moved_code(Np__Event *const *events, size_t index)
{
    const Np__Event *code = events[index];
    if (code->what_case != NP__EVENT__WHAT_MAPPING || !code->mapping->existed ||
        !code->mapping->executable || maps_file(code))
        return NULL;
    while (index-- > 0 && events[index]->pid == code->pid && maps_file(events[index])) {
        if (events[index]->mapping->offset == 0)
            return events[index];
    }
    return NULL;
}
