/* A suspended connection never times out, so one thread keeps the deadlines of them all. */
#pragma once

#include "serve/latch.h"

struct alarms;

struct alarms *alarms_start(void);
void alarms_stop(struct alarms **alarms);

/* Wakes the latch at that steady time, in place of any earlier alarm. FOREVER cancels. */
void alarms_set(struct alarms *alarms, struct latch *latch, int64_t deadline_ns);
