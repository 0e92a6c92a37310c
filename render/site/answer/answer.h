/* One render: what it is asked, what it may read, and the response that it builds. */
#pragma once

#include "core/base/timing.h"
#include "core/cache.h"
#include "render/site/content/document.h"
#include "render/site/index/database.h"
#include "render/site/theme/current.h"

/* How long a response may be kept, if not until a purge. The greatest that applies wins. */
enum life {
	LIFE_DEFAULT,
	LIFE_IMMUTABLE,
	LIFE_SHORT,       /* a 404, a redirect, or a page with a superseded theme */
	LIFE_PROVISIONAL, /* no purge is sure to follow if what it was made of changes back */
};

struct answer {
	const struct view *view;
	const struct current_theme *theme;
	struct database *database;
	const char *path; /* decoded, and without its first slash */
	struct error *error;

	unsigned status; /* 0 until something has answered */
	const char *type;
	struct buffer location;
	enum life life;
	struct buffer body;
	int file_fd; /* if not -1, the body is this file */
	int64_t file_bytes;

	/* Whatever was looked for, found or not: a change to it would change the answer. */
	struct list tags;
};

void answer_free(struct answer *answer);

/*
 * A step answers the paths that are its own, and leaves the status 0 for any other. It is false
 * only if the render fails.
 */
typedef bool answer_step(struct answer *answer);

answer_step answer_document; /* posts/SLUG and SLUG */
answer_step answer_listing;  /* the home page, tags/TAG, and their later pages */
answer_step answer_file;     /* from static/ */
answer_step answer_asset;
answer_step answer_feed;
answer_step answer_sitemap;
answer_step answer_robots;

/*
 * Takes each step in turn, and ends with the 404 page. Of an index that is not complete, only the
 * posts and pages that it has can be believed: any other path but a file's leaves the status 0.
 */
bool answer_build(struct answer *answer, bool index_complete);

/* For the steps. */
void answer_tag(struct answer *answer, const char *tag);
void answer_tag_content(struct answer *answer, enum content_kind kind, const char *name);
void answer_limit_life(struct answer *answer, enum life life);
void answer_depend_on_theme(struct answer *answer);
bool answer_redirect(struct answer *answer, const char *path);

/* Renders a template for the page at `path`, or redirects there if it was asked for otherwise. */
bool answer_page(struct answer *answer, const char *path, const char *template, json_t *data);
