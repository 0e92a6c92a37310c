/* Visits the pages of a tree in constant memory, reading no bodies. */
#pragma once

#include "core/page/page.h"

/* Records are spread evenly over this many directories, so a shard is a fair sample. */
#define WALK_SHARDS 256

/*
 * The page has no body loaded, and lasts for the call unless it is held. It is `damaged` if its
 * body is missing or does not match. Lists of variants are visited too. False stops the walk.
 */
typedef bool walk_visit(struct page *page, bool damaged, void *context);

/*
 * These go on past an I/O error, and fail at the end. A record that makes no sense is passed over.
 */
bool walk_shard(const struct view *view, unsigned shard, walk_visit *visit, void *context,
                struct error *error);

/* The files that have no record, assets included. */
bool walk_placed(const struct view *view, walk_visit *visit, void *context, struct error *error);

/* Every shard, and then the files that have no record. */
bool walk_all(const struct view *view, walk_visit *visit, void *context, struct error *error);
