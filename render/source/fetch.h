/* Renders one target into memory, past the cache: for robots.txt, sitemaps and probes. */
#pragma once

#include "render/source/source.h"

/* Zeroed is empty. */
struct fetched {
	unsigned status;
	struct fields headers;
	struct buffer body;
};

/*
 * One GET of a path and query, within render-timeout. Any status is an answer; redirects are not
 * followed. A body past the limit fails with EFBIG. `cancel_fd` is as in a sink, or -1.
 */
bool source_fetch(struct source *source, const struct view *view, const char *target,
                  size_t max_bytes, int cancel_fd, struct fetched *fetched, struct error *error);
void fetched_free(struct fetched *fetched);
