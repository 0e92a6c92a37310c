/* A ring of the counters' totals, one for each second since the start. */
#include "serve/admin/history.h"

#include "core/base/cleanup.h"
#include "core/base/ticker.h"
#include "core/base/timing.h"

#define RING_SIZE (HISTORY_SECONDS + 1)

struct history {
	struct ticker *sampler;
	const struct counters *counters;
	int64_t began_ns;

	pthread_mutex_t mutex;
	size_t latest; /* the second of the latest sample */
	int64_t latest_wall_ns;
	struct traffic totals[RING_SIZE];
};

static struct traffic traffic_so_far(const struct counters *counters)
{
	static const enum outcome misses[] = {
		OUTCOME_MISS,           OUTCOME_REFRESHED, OUTCOME_COLLAPSED,
		OUTCOME_STALE_ON_ERROR, OUTCOME_FALLBACK,  OUTCOME_UNAVAILABLE,
	};
	uint64_t hits =
		counters_total(counters, OUTCOME_HIT) + counters_total(counters, OUTCOME_STALE);
	struct traffic traffic = {.requests = hits, .hits = hits};

	for (size_t i = 0; i < COUNT_OF(misses); i++)
		traffic.requests += counters_total(counters, misses[i]);
	for (size_t i = 0; i < RENDER_BUCKETS; i++)
		traffic.renders += counters->renders[i];
	return traffic;
}

static int64_t history_sample(struct ticker *ticker, void *context)
{
	struct history *history = context;
	struct traffic traffic = traffic_so_far(history->counters);
	int64_t elapsed_ns = time_steady() - history->began_ns;
	LOCKED(&history->mutex);

	(void)ticker;
	while (history->latest < (size_t)(elapsed_ns / SECOND))
		history->totals[++history->latest % RING_SIZE] = traffic;
	history->latest_wall_ns = time_wall();
	return SECOND - elapsed_ns % SECOND;
}

struct history *history_start(struct cache *cache)
{
	struct history *history = NEW(struct history);
	AUTO(view_close) struct view view = view_open(cache);

	pthread_mutex_init(&history->mutex, NULL);
	history->counters = view.counters;
	history->began_ns = time_steady();
	history->latest_wall_ns = time_wall();
	history->sampler = ticker_start("history", history_sample, history);
	return history;
}

void history_stop(struct history **history)
{
	if (!*history)
		return;
	ticker_stop(&(*history)->sampler);
	free(TAKE(*history));
}

size_t history_seconds(struct history *history)
{
	LOCKED(&history->mutex);

	return history->latest;
}

static struct traffic total_before(const struct history *history, size_t seconds_ago)
{
	return history->totals[(history->latest - MIN(seconds_ago, history->latest)) % RING_SIZE];
}

int64_t history_read(struct history *history, size_t seconds_each, struct traffic *slices,
                     size_t count)
{
	LOCKED(&history->mutex);

	for (size_t i = 0; i < count; i++) {
		struct traffic from = total_before(history, (count - i) * seconds_each);
		struct traffic to = total_before(history, (count - i - 1) * seconds_each);

		slices[i] = (struct traffic){to.requests - from.requests, to.hits - from.hits,
		                             to.renders - from.renders};
	}
	return history->latest_wall_ns;
}
