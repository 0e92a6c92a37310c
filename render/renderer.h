/*
 * Key in, page out. The renderer runs flights on worker threads, one per page at a time, within
 * the limits on jobs, rate and waiters, and publishes what they render. Any thread may call.
 */
#pragma once

#include <sys/queue.h>

#include "core/page/page.h"
#include "render/source/source.h"

struct renderer;

/* In the order in which flights get their turn. */
enum purpose {
	PURPOSE_VISIT,   /* a visitor waits for the page */
	PURPOSE_REFRESH, /* a visitor was sent the old copy */
	PURPOSE_WARM,
	PURPOSE_PASS, /* not for the cache, and under a limit of its own */
};

/* Borrowed for the call, but for the upload, whose worker's reference the renderer takes. */
struct order {
	enum purpose purpose;
	const char *key;
	const char *variant;          /* if the key is known to have variants */
	const struct fields *headers; /* ready to forward */
	bool alone;                   /* the answer will likely be private: join no flight */
	bool avoid_disk; /* the page could not be read: render it, and leave it alone */
	bool was_stored; /* the source has rendered this page before */

	/* Only for PURPOSE_PASS. */
	const char *method;
	const char *target;
	struct stream *upload;
	int64_t upload_bytes;
};

enum result_kind {
	RESULT_PAGE,    /* rendered, or found fresh after all */
	RESULT_PRIVATE, /* it may not be stored; the waiter that led the flight gets the stream */
	RESULT_FAILED,
};

struct result {
	enum result_kind kind;
	bool led;  /* this waiter's order started the flight */
	bool late; /* it joined a flight that began before some purge */

	struct page *page; /* with RESULT_FAILED: a page that seems cut off, if that is why */
	bool rendered;
	bool stored;
	bool healed; /* the page that it replaces was damaged */

	unsigned status; /* the source's, or 0 if it gave none */
	struct fields headers;
	struct stream *stream;
	int64_t size_bytes;  /* of the stream, or SIZE_UNKNOWN */
	const char *refusal; /* static: why it was not stored */

	int64_t took_ns; /* at the source */
	int64_t retry_after_ns;
	struct error *error; /* with RESULT_FAILED */
};

void result_free(struct result *result);

struct waiter {
	/* Called once, on any thread, under the renderer's lock, when the result is filled in. */
	void (*wake)(struct waiter *waiter);
	struct result result;

	/* The renderer's own. */
	struct flight *flight;
	TAILQ_ENTRY(waiter) link;
};

/* The cache and the source outlive it. */
struct renderer *renderer_new(struct cache *cache, struct source *source);

/* Fails every order, present and to come, with the code ECANCELED, and waits for the workers. */
void renderer_stop(struct renderer *renderer);

/* Stops it first, if need be. Does nothing for NULL. */
void renderer_free(struct renderer **renderer);

/* Starts a flight or joins one. The waiter may be NULL, and may be woken before this returns. */
void renderer_order(struct renderer *renderer, const struct view *view, const struct order *order,
                    struct waiter *waiter);

/*
 * Fails the waiter and wakes it, unless it was woken already. A flight that has begun goes on, and
 * a pass-through that has begun keeps its waiter, since pass-timeout ends that.
 */
void renderer_give_up(struct renderer *renderer, struct waiter *waiter);

/* Forgets the waiter. Once this returns it is not being woken, and never will be. */
void renderer_leave(struct renderer *renderer, struct waiter *waiter);

/* Orders, and blocks until the result or render-timeout. The result has no stream. */
void renderer_await(struct renderer *renderer, const struct view *view, const struct order *order,
                    struct result *result);

struct renderer_status {
	size_t rendering;
	size_t passing;
	size_t queued;
	size_t waiters;
	bool failing;           /* its last few renders all failed */
	uint64_t failures;      /* in a row */
	int64_t last_answer_ns; /* wall times, or 0 */
	int64_t last_failure_ns;
	struct error last_error;
};

struct renderer_status renderer_status(struct renderer *renderer);

/* Why the key's last answer, if it came lately, was not stored: a static phrase, or NULL. */
const char *renderer_refusal(struct renderer *renderer, const char *key);
