/* One run of the warmer: it finds the pages that are missing or stale, and renders them, paced. */
#pragma once

#include "render/source/source.h"

#define WARM_FAILURES_MAX 10 /* in a row */

/* Each page is counted once, in one of the first six. */
struct warm_tally {
	uint64_t rendered;
	uint64_t fresh;
	uint64_t failed;
	uint64_t remaining;
	uint64_t not_found;
	uint64_t uncacheable;

	uint64_t foreign;    /* URLs of other hosts */
	uint64_t unreadable; /* sitemaps, lists and lines, each of which was logged */
	bool listed_all;     /* until then, more may remain than is known */
};

enum warm_ending {
	WARM_FINISHED,
	WARM_BUSY, /* another run is under way, and this one did nothing */
	WARM_OUT_OF_TIME,
	WARM_STOPPED, /* by `watch` */
	WARM_FAILED,
};

/* With no keys, sitemaps or lists, the warmer finds its own pages. */
struct warm_plan {
	struct list keys;
	struct list sitemaps; /* each a file, or a URL of the site; "-" is stdin */
	struct list lists;    /* each a file, or "-" */
	int64_t deadline_ns;  /* steady time; may be FOREVER */

	/* A server's own. If NULL, the run opens the source, and may render without a server. */
	struct source *server_source;

	/* On the caller's thread, many times a second. False stops the run. */
	bool (*watch)(const struct warm_tally *tally, void *context);

	/* If set, it is a dry run, and this gets each key that is due, in order, on one thread. */
	void (*dry_run)(const char *key, void *context);
	void *context;
};

/*
 * Pages that fail are logged as they do. The tally is filled in however the run ends, and the
 * error is set with WARM_FAILED.
 */
enum warm_ending warm_run(const struct view *view, const struct warm_plan *plan,
                          struct warm_tally *tally, struct error *error);
