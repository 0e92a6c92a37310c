/* The threads that read what the kernel has not cached, so that no event loop waits for a disk. */
#pragma once

#include "core/page/find.h"
#include "serve/hot.h"
#include "serve/latch.h"

struct readers;
struct reading;

/* What a read found. It owns the page. */
struct found {
	enum finding finding;
	struct page *page;
};

struct readers *readers_new(void);

/* Fails every read, present and to come. */
void readers_stop(struct readers *readers);
void readers_free(struct readers **readers);

/* Looks in the tree, or in the fallback directory, and then wakes the latch. */
struct reading *reading_start(struct readers *readers, const struct view *view,
                              const struct hot_name *name, bool fallback, struct latch *latch);

/* If it is done, ends the reading and gives its result. */
bool reading_collect(struct reading **reading, struct found *found);

/* Ends it, done or not. The latch is not woken after this. Does nothing for NULL. */
void reading_abandon(struct reading **reading);
