/* Wakes each latch whose deadline has come. */
#include "serve/alarms.h"

#include "core/base/cleanup.h"
#include "core/base/memory.h"
#include "core/base/ticker.h"
#include "core/base/timing.h"

struct alarms {
	pthread_mutex_t mutex;
	TAILQ_HEAD(, latch) latches;
	int64_t next_ns; /* no later than the earliest deadline */
	struct ticker *ticker;
};

static void alarm_cancel(struct alarms *alarms, struct latch *latch)
{
	if (latch->deadline_ns)
		TAILQ_REMOVE(&alarms->latches, latch, link);
	latch->deadline_ns = 0;
}

static int64_t alarms_ring(struct ticker *ticker, void *context)
{
	struct alarms *alarms = context;
	LOCKED(&alarms->mutex);
	int64_t now_ns = time_steady();

	(void)ticker;

	/*
	 * Kept though its latch has left, so that the next few thousand alarms don't wake this
	 * thread.
	 */
	if (alarms->next_ns <= now_ns)
		alarms->next_ns = FOREVER;

	for (struct latch *latch = TAILQ_FIRST(&alarms->latches), *next; latch; latch = next) {
		next = TAILQ_NEXT(latch, link);
		if (latch->deadline_ns > now_ns) {
			alarms->next_ns = MIN(alarms->next_ns, latch->deadline_ns);
		} else {
			alarm_cancel(alarms, latch);
			latch_wake(latch);
		}
	}
	return time_add(alarms->next_ns, -now_ns);
}

struct alarms *alarms_start(void)
{
	struct alarms *alarms = NEW(struct alarms);

	pthread_mutex_init(&alarms->mutex, NULL);
	TAILQ_INIT(&alarms->latches);
	alarms->next_ns = FOREVER;
	alarms->ticker = ticker_start("alarms", alarms_ring, alarms);
	return alarms;
}

void alarms_stop(struct alarms **alarms)
{
	if (*alarms)
		ticker_stop(&(*alarms)->ticker);
	free(TAKE(*alarms));
}

void alarms_set(struct alarms *alarms, struct latch *latch, int64_t deadline_ns)
{
	LOCKED(&alarms->mutex);

	alarm_cancel(alarms, latch);
	if (deadline_ns == FOREVER)
		return;

	latch->deadline_ns = deadline_ns;
	TAILQ_INSERT_TAIL(&alarms->latches, latch, link);
	if (deadline_ns < alarms->next_ns) {
		alarms->next_ns = deadline_ns;
		ticker_wake(alarms->ticker);
	}
}
