/* All that doctor learns of a machine, from the daemon and from the kernel's settings. */
#pragma once

#include <stdbool.h>

#include "cli/doctor/checks.h"
#include "proto/session.pb-c.h"

typedef struct {
    Np__Inspection *inspection; /* NULL where no daemon answered */
    bool has_service;
    bool can_sample;
    GPtrArray *checks;
    GPtrArray *self_test; /* checks too; NULL unless asked for */
    GPtrArray *links;     /* of Np__NodeLink: measured now or kept from before; may be NULL */
    bool measuring_failed;
} Diagnosis;

Diagnosis *diagnosis_new(bool self_test, bool measure);

/* NULL where unknown. */
const Np__Machine *diagnosis_machine(const Diagnosis *diagnosis);
const Np__Topology *diagnosis_topology(const Diagnosis *diagnosis);

/* Whether the self-test ran and found nothing wrong. */
bool diagnosis_passed(const Diagnosis *diagnosis);

void diagnosis_free(Diagnosis *diagnosis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diagnosis, diagnosis_free)
