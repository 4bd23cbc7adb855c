/* What the importer takes for granted about a capture from x86-64, the only kind that it reads. */
#pragma once

#define CAPTURE_ARCHITECTURE "x86_64"
#define CAPTURE_ARCHITECTURE_TITLE "x86-64"
#define CAPTURE_PAGE_BYTES 4096 /* perf.data does not say */
