/* Copies a sitemap into a nameless file, so that no connection stays open while it is read. */
#pragma once

#include <stdio.h>

#include "render/warm/gather.h"

/* Zeroed is empty. */
struct download {
	FILE *file;
	unsigned status;
	char *target; /* where the redirects led */
};

/*
 * Asks the source, at the run's pace, and follows redirects within the site. Any other status is an
 * answer too. The file's descriptor is left at its start.
 */
bool download_target(struct gathering *gathering, const char *target, struct download *download,
                     struct error *error);

/* The same for a pipe, whose writer may keep it waiting: this gives up when the run ends. */
bool download_pipe(struct gathering *gathering, int fd, struct download *download,
                   struct error *error);

void download_free(struct download *download);

/*
 * Resolves a reference against the page `base`, and adds its path and query. False if its host is
 * none of the site's names: that of `url`, the origin's, or the listener's.
 */
bool target_on_site(const struct settings *settings, const char *base, const char *reference,
                    struct buffer *target);
