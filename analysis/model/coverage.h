/* How well a model knows each history, as the reports and the web page state it. */
#pragma once

#include "analysis/model/model.h"
#include "base/json.h"

/* Under the key "coverage". */
void put_coverage(json_object *row, const Model *model);
