/*
 * Compresses the hot files that have no record to hold compressed bodies. No request waits for
 * that: the plain file is sent until its compressed copy has taken its place in the hot set.
 */
#pragma once

#include "serve/hot.h"

struct press;

struct press *press_start(struct hot *hot);
void press_stop(struct press **press);

/* False if too many wait already. Any thread. */
bool press_submit(struct press *press, const struct view *view, const struct hot_name *name,
                  struct page *page);
