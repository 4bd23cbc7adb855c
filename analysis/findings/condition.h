/* A condition on a whole model, such as "remote>10%", for --fail-if. */
#pragma once

#include "analysis/model/model.h"

typedef struct {
    const char *text;
    size_t measure;
    bool is_greater;
    bool or_equal;
    bool is_percent;
    double threshold;
} Condition;

/* The text must outlive the condition. */
bool condition_parse(const char *text, Condition *condition, GError **error);

/* Fails where the condition holds, and also where the model cannot tell, so that a profile without
 * data never passes for a healthy one. */
bool condition_check(const Condition *condition, const Model *model, GError **error);
