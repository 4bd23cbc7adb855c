#include "collector/sampler/fault_stack.h"

#include <string.h>

#include "collector/sampler/timer/access_finder.h"

/* For each of DWARF's registers, its place among those of ACCESS_REGISTER_MASK. */
static const uint8_t places[] = {0, 3, 2, 1, 4, 5, 6, 7, 10, 11, 12, 13, 14, 15, 16, 17, 8};

void fault_stack_decode(const EventFormat *format, const PerfSample *raw, Sequencer *out)
{
    if (!raw->registers || format->sample_regs_user != ACCESS_REGISTER_MASK ||
        raw->stack_bytes == 0 || !is_user_address(raw->address))
        return;
    uint64_t registers[G_N_ELEMENTS(places)];
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        memcpy(&registers[i], raw->registers + places[i] * sizeof *registers, sizeof *registers);
    Np__SavedStack saved = NP__SAVED_STACK__INIT;
    saved.call = NP__SAVED_STACK__CALL__FAULT;
    saved.address = raw->address;
    saved.registers = registers;
    saved.n_registers = G_N_ELEMENTS(registers);
    saved.stack = (ProtobufCBinaryData){raw->stack_bytes, (uint8_t *)raw->stack};
    Np__Event event = NP__EVENT__INIT;
    event.time_ns = raw->time_ns;
    event.pid = raw->pid;
    event.tid = raw->tid;
    event.what_case = NP__EVENT__WHAT_SAVED_STACK;
    event.saved_stack = &saved;
    sequencer_add_event(out, &event);
}
