/* A program or library of a recording. */
#pragma once

#include "symbolize/binary.h"
#include "symbolize/classify.h"

typedef struct {
    uint32_t id;
    char *path;
    ModuleRole role;
    Binary *binary; /* NULL where the file that was mapped is not to be had */
} Module;
