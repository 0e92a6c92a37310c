/* Gathers the pages that sitemaps and lists name. Only the configured source is ever asked. */
#pragma once

#include "render/warm/gather.h"

#define SITEMAP_DEPTH_MAX 5 /* of indexes within indexes */
#define SITEMAPS_MAX 50000  /* in one run */

/* A file; "-" is stdin. */
void sitemaps_read_file(struct gathering *gathering, const char *path);

/* A file if there is one of that name, and otherwise a URL or a path of the site. */
void sitemaps_read(struct gathering *gathering, const char *name);

/* What the source lists: the site's own sitemap, or the origin's. It need not have one. */
void sitemaps_discover(struct gathering *gathering);
