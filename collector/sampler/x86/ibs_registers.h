/* Decodes the raw registers of an AMD IBS op sample, for kernels that do not. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "proto/records.h"

enum { IBS_L1_HIT_CYCLES = 4 }; /* IBS times only the loads that miss L1 */

/* Sets all that the registers tell of a load or store. False if the op was neither. */
bool ibs_registers_decode(const uint8_t *raw, size_t size, Sample *sample);

/* Makes a store of a load that also wrote. The kernel's data source calls that op a load. */
void ibs_registers_find_update(const uint8_t *raw, size_t size, Sample *sample);
