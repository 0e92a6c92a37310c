/* Durations, sizes, rates and switches, as people type them. Each fails on anything else. */
#pragma once

#include "core/base/text.h"

/* "250ms", "1.5h", "1h30m", "7d", "0" or "forever". Any number but 0 needs a unit. */
bool duration_parse(struct text text, int64_t *duration_ns);

/* "4096", "64M", "1.5 GiB". The units are powers of 1024, in either letter case. */
bool size_parse(struct text text, uint64_t *size_bytes);

/* "5", "0.5" or "5/s". "unlimited" is 0. */
bool rate_parse(struct text text, double *per_second);

/* true, yes or on; false, no or off. */
bool switch_parse(struct text text, bool *on);
