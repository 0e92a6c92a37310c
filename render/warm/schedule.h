/* The warmer inside a server: at the start, every `warm-every`, and after each purge. */
#pragma once

#include "render/source/source.h"

struct schedule;

/*
 * Start it after the control socket, through which it renders. It idles while `warm-every` is off,
 * and follows reloads. The cache and the source outlive it.
 */
struct schedule *schedule_start(struct cache *cache, struct source *source);

/* Ends a run without waiting for its renders. Call it before renderer_stop. Nothing for NULL. */
void schedule_stop(struct schedule **schedule);
