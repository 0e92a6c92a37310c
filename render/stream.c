/* A ring of bytes. It is empty or full when a side waits, so only one ever does. */
#include "render/stream.h"

#include "core/base/cleanup.h"
#include "core/base/memory.h"
#include "core/base/timing.h"

enum stream_state {
	STREAM_OPEN,
	STREAM_FINISHED,
	STREAM_CUT,
};

struct stream {
	pthread_mutex_t mutex;
	pthread_cond_t changed;
	enum stream_state state;
	unsigned references;
	int64_t patience_ns;
	struct stream_waker sleeper; /* zeroed unless a side that polls waits */
	size_t start;
	size_t size;
	char ring[];
};

struct stream *stream_new(int64_t patience_ns)
{
	struct stream *stream = memory_resize(NULL, sizeof(*stream) + STREAM_BYTES, 1);

	*stream = (struct stream){.references = 2, .patience_ns = patience_ns};
	pthread_mutex_init(&stream->mutex, NULL);
	pthread_cond_init(&stream->changed, NULL);
	return stream;
}

static void wake_both(struct stream *stream)
{
	struct stream_waker sleeper = stream->sleeper;

	stream->sleeper = (struct stream_waker){0};
	pthread_cond_signal(&stream->changed);
	if (sleeper.wake)
		sleeper.wake(sleeper.context);
}

static void stream_end(struct stream *stream, enum stream_state state)
{
	if (stream->state == STREAM_OPEN)
		stream->state = state;
	wake_both(stream);
}

void stream_finish(struct stream *stream)
{
	LOCKED(&stream->mutex);

	stream_end(stream, STREAM_FINISHED);
}

void stream_break(struct stream *stream)
{
	LOCKED(&stream->mutex);

	stream_end(stream, STREAM_CUT);
}

bool stream_is_open(struct stream *stream)
{
	LOCKED(&stream->mutex);

	return stream->state == STREAM_OPEN;
}

void stream_release(struct stream **pointer)
{
	struct stream *stream = TAKE(*pointer);

	if (!stream)
		return;

	pthread_mutex_lock(&stream->mutex);
	stream_end(stream, STREAM_CUT);
	bool last = --stream->references == 0;
	pthread_mutex_unlock(&stream->mutex);

	if (last)
		free(stream);
}

/* What was written before a break is still read, so that a visitor gets all that there was. */
static ssize_t ring_take(struct stream *stream, char *into, size_t size)
{
	size_t count = MIN(MIN(size, stream->size), STREAM_BYTES - stream->start);

	if (stream->size == 0 && stream->state == STREAM_OPEN)
		return STREAM_WAIT;
	if (stream->size == 0)
		return stream->state == STREAM_FINISHED ? 0 : STREAM_BROKEN;

	memcpy(into, stream->ring + stream->start, count);
	stream->size -= count;
	stream->start = stream->size == 0 ? 0 : (stream->start + count) % STREAM_BYTES;
	wake_both(stream);
	return (ssize_t)count;
}

static ssize_t ring_put(struct stream *stream, struct text bytes)
{
	size_t end = (stream->start + stream->size) % STREAM_BYTES;
	size_t count = MIN(MIN(bytes.size, STREAM_BYTES - stream->size), STREAM_BYTES - end);

	if (stream->state != STREAM_OPEN)
		return STREAM_BROKEN;
	if (stream->size == STREAM_BYTES)
		return STREAM_WAIT;

	memcpy(stream->ring + end, bytes.data, count);
	stream->size += count;
	wake_both(stream);
	return (ssize_t)count;
}

static void await_change(struct stream *stream)
{
	if (!time_wait(&stream->changed, &stream->mutex,
	               time_add(time_steady(), stream->patience_ns)))
		stream_end(stream, STREAM_CUT);
}

bool stream_write(struct stream *stream, struct text bytes)
{
	LOCKED(&stream->mutex);

	while (bytes.size > 0) {
		ssize_t count = ring_put(stream, bytes);

		if (count == STREAM_BROKEN)
			return false;
		if (count == STREAM_WAIT)
			await_change(stream);
		else
			bytes = text_from(bytes, (size_t)count);
	}
	return true;
}

static ssize_t sleep_if_waiting(struct stream *stream, ssize_t count,
                                const struct stream_waker *waker)
{
	if (count == STREAM_WAIT) {
		stream->sleeper = *waker;
		if (waker->sleep)
			waker->sleep(waker->context);
	}
	return count;
}

ssize_t stream_poll_read(struct stream *stream, char *into, size_t size,
                         const struct stream_waker *waker)
{
	LOCKED(&stream->mutex);

	return sleep_if_waiting(stream, ring_take(stream, into, size), waker);
}

ssize_t stream_poll_write(struct stream *stream, struct text bytes,
                          const struct stream_waker *waker)
{
	LOCKED(&stream->mutex);

	return sleep_if_waiting(stream, ring_put(stream, bytes), waker);
}
