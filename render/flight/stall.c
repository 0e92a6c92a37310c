/* Finds the flights that hang on the disk, and takes their waiters round it. */
#include "render/flight/stall.h"

#include "core/base/cleanup.h"
#include "core/base/timing.h"

#define BUSY_REST_NS (25 * MILLISECOND)
#define IDLE_REST_NS (100 * MILLISECOND)

void stall_arm(struct flight *flight, int64_t grace_ns)
{
	int64_t budget_ns = time_add(grace_ns, flight->view.settings->disk_timeout_ns);

	/* The warmer wants its page stored, however long that takes. */
	if (!flight->passing && !flight->avoid_disk && flight->purpose != PURPOSE_WARM)
		flight->stalls_ns = time_add(time_steady(), budget_ns);
}

void stall_rescue(struct flight *flight)
{
	if (TAILQ_EMPTY(&flight->waiters))
		return;

	struct order order = {
		.purpose = PURPOSE_VISIT,
		.key = flight->key,
		.variant = flight->variant,
		.headers = &flight->headers,
		.avoid_disk = true,
	};
	struct flight *rescue = flight_start(flight->renderer, &flight->view, &order, flight->hash,
	                                     flight->purpose == PURPOSE_PASS);
	struct waiter *waiter;

	TAILQ_CONCAT(&rescue->waiters, &flight->waiters, link);
	TAILQ_FOREACH(waiter, &rescue->waiters, link)
		waiter->flight = rescue;
	rescue->leader = TAKE(flight->leader);
	crew_dispatch(flight->renderer);
}

bool stall_is_general(const struct renderer *renderer, const struct settings *settings)
{
	return renderer->stalled_count >= settings->render_jobs;
}

/* It stays joinable, so that visits to its page start no herd of refreshes. */
static void write_off(struct renderer *renderer, struct flight *flight)
{
	flight->stalled = true;
	renderer->stalled_count++;
	renderer->busy[flight->purpose]--;
	counters_trouble(flight->view.counters, TROUBLE_SLOW_READ,
	                 "%s %s took longer than disk-timeout; its visitors go to the source",
	                 flight->state == FLIGHT_CHECKING ? "reading" : "storing", flight->key);
	crew_dispatch(renderer);
}

int64_t stall_watch(struct ticker *ticker, void *context)
{
	struct renderer *renderer = context;
	LOCKED(&renderer->mutex);
	int64_t now_ns = time_steady();
	struct flight *flight;

	(void)ticker;
	TAILQ_FOREACH(flight, &renderer->running, link) {
		if (now_ns < flight->stalls_ns)
			continue;
		if (!flight->stalled)
			write_off(renderer, flight);
		stall_rescue(flight);
	}
	return TAILQ_EMPTY(&renderer->running) ? IDLE_REST_NS : BUSY_REST_NS;
}
