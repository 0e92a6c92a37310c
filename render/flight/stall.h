/*
 * A worker can't be called back from a disk that hangs. So a flight that passes its budget there
 * is written off: its job is freed, and its waiters get a flight that leaves the disk alone.
 */
#pragma once

#include "core/base/ticker.h"
#include "render/flight/crew.h"

/* A ticker's chore, whose context is the renderer. */
int64_t stall_watch(struct ticker *ticker, void *context);

/* The caller of each of these holds the lock. */

/* The flight turns to the disk, for disk-timeout and that much longer. */
void stall_arm(struct flight *flight, int64_t grace_ns);

/* Gives the waiters of a stalled flight, if it has any, a new one. */
void stall_rescue(struct flight *flight);

/* So many flights hang that no other may touch the disk, which bounds the workers. */
bool stall_is_general(const struct renderer *renderer, const struct settings *settings);
