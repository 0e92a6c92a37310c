/*
 * A bounded pipe of bytes between a worker, which may block, and an event loop, which may not.
 * Each of the two holds a reference, and closes its end by releasing it.
 */
#pragma once

#include <sys/types.h>

#include "core/base/memory.h"
#include "core/base/text.h"

struct stream;

/* What it holds. */
#define STREAM_BYTES (128 * KIB)

/* Results below zero. */
#define STREAM_WAIT (-1)   /* not now: the waker's `wake` will be called, once */
#define STREAM_BROKEN (-2) /* the other end left before the end, or the wait timed out */

/* Both are called under the stream's lock, so a wake never overtakes its sleep. */
struct stream_waker {
	void (*sleep)(void *context); /* just before STREAM_WAIT is returned; may be NULL */
	void (*wake)(void *context);
	void *context;
};

/* It starts with both references. A wait in stream_write lasts `patience_ns` at most. */
struct stream *stream_new(int64_t patience_ns);
void stream_release(struct stream **stream);

/* The writer has written everything. Without this, its release breaks the stream. */
void stream_finish(struct stream *stream);

/* Ends it for both sides at once, and wakes them. Any thread that holds a reference. */
void stream_break(struct stream *stream);

/* Whether it is neither finished nor broken. */
bool stream_is_open(struct stream *stream);

/* For a worker: blocks until all is written. False if the stream broke. */
bool stream_write(struct stream *stream, struct text bytes);

/* They move what they can at once. A read gives 0 at the end. */
ssize_t stream_poll_read(struct stream *stream, char *into, size_t size,
                         const struct stream_waker *waker);
ssize_t stream_poll_write(struct stream *stream, struct text bytes,
                          const struct stream_waker *waker);
