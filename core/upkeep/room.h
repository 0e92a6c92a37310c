/* How much room the tree has left for rendered pages, under max-size and max-files. */
#pragma once

#include "core/cache.h"

/* Whether a page of that size may be stored now. It runs for every publish, on any thread. */
bool room_admits(const struct view *view, uint64_t size_bytes, struct error *error);
