/* Resumes each suspended connection exactly once, as libmicrohttpd requires. */
#include "serve/latch.h"

enum {
	LATCH_AWAKE,
	LATCH_ASLEEP,
	LATCH_WOKEN,
};

void latch_reset(struct latch *latch)
{
	if (atomic_load_explicit(&latch->state, memory_order_relaxed) != LATCH_AWAKE)
		atomic_exchange(&latch->state, LATCH_AWAKE);
}

void latch_sleep(struct latch *latch)
{
	MHD_suspend_connection(latch->connection);
	if (atomic_exchange(&latch->state, LATCH_ASLEEP) == LATCH_WOKEN)
		latch_wake(latch);
}

void latch_wake(struct latch *latch)
{
	if (atomic_exchange(&latch->state, LATCH_WOKEN) == LATCH_ASLEEP)
		MHD_resume_connection(latch->connection);
}
