/* The renderer's state, and the workers that take flights from its queues. */
#pragma once

#include "render/flight/flight.h"
#include "render/flight/shield.h"

#define PURPOSES (PURPOSE_PASS + 1)
#define FLIGHT_BUCKETS 1024

TAILQ_HEAD(flights, flight);

struct renderer {
	struct source *source;
	const struct popularity *popularity;
	int cancel_fd;

	pthread_mutex_t mutex;
	pthread_cond_t work;
	pthread_cond_t workers_gone;
	bool stopping;

	struct flights queues[PURPOSES];
	size_t queued[PURPOSES];
	struct flights running;
	size_t busy[PURPOSES];
	LIST_HEAD(, flight) joinable[FLIGHT_BUCKETS];
	size_t waiter_count;
	size_t stalled_count;
	struct ticker *watch;

	size_t worker_count;
	size_t idle_count;
	bool has_retired;
	pthread_t retired;     /* the last worker to end, which no one has joined yet */
	int64_t next_start_ns; /* steady time: when render-rate allows the next render */
	const struct flight *last_spender; /* only compared */

	struct shield shield;
};

/* The caller of each of these holds the lock. */

void crew_enqueue(struct renderer *renderer, struct flight *flight);
void crew_dequeue(struct renderer *renderer, struct flight *flight);

/* Finds a worker for the next flight that may start, if there is one. */
void crew_dispatch(struct renderer *renderer);

/* Counts a render that starts now against render-rate. */
void crew_spend(struct renderer *renderer, const struct flight *flight);

/* Makes a flight for the order, and queues it. One that is `alone` can't be joined. */
struct flight *flight_start(struct renderer *renderer, const struct view *view,
                            const struct order *order, uint64_t hash, bool alone);

void waiter_detach(struct waiter *waiter);

/* Closes the flight, and wakes each waiter with its own copy of the result. */
void flight_wake_all(struct flight *flight, const struct result *result);

/* No later order will join it. */
void flight_close(struct flight *flight);

/* It has no waiters, and is in no list. */
void flight_free(struct flight *flight);
