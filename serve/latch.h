/*
 * Suspends a connection until something wakes it, or until a deadline. A wake may come from any
 * thread, and before the sleep; it says only that something may have changed.
 */
#pragma once

#include <microhttpd.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/queue.h>

struct latch {
	struct MHD_Connection *connection;
	atomic_int state;
	int64_t deadline_ns; /* while an alarm is set; else 0 */
	TAILQ_ENTRY(latch) link;
};

/* On the loop: forget earlier wakes, look at what is awaited, and only then sleep. */
void latch_reset(struct latch *latch);
void latch_sleep(struct latch *latch);

void latch_wake(struct latch *latch);
