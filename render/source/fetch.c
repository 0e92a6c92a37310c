/* A sink that collects an answer. */
#include "render/source/fetch.h"

#include <errno.h>

#include "core/base/timing.h"

struct collector {
	struct sink sink;
	struct fetched *fetched;
	size_t max_bytes;
	bool too_large;
};

static bool collect_head(struct sink *sink, unsigned status, struct fields *headers,
                         int64_t size_bytes)
{
	struct collector *collector = CONTAINER_OF(sink, struct collector, sink);

	collector->fetched->status = status;
	fields_add_all(&collector->fetched->headers, headers);
	collector->too_large = size_bytes > 0 && (uint64_t)size_bytes > collector->max_bytes;
	return !collector->too_large;
}

static bool collect_body(struct sink *sink, struct text bytes)
{
	struct collector *collector = CONTAINER_OF(sink, struct collector, sink);
	struct buffer *body = &collector->fetched->body;

	collector->too_large = body->size + bytes.size > collector->max_bytes;
	if (!collector->too_large)
		buffer_add(body, bytes);
	return !collector->too_large;
}

bool source_fetch(struct source *source, const struct view *view, const char *target,
                  size_t max_bytes, int cancel_fd, struct fetched *fetched, struct error *error)
{
	const struct fields no_headers = {0};
	const struct ask ask = {
		.view = view,
		.method = "GET",
		.target = target,
		.headers = &no_headers,
	};
	struct collector collector = {
		.sink.head = collect_head,
		.sink.body = collect_body,
		.sink.deadline_ns = time_add(time_steady(), view->settings->render_timeout_ns),
		.sink.cancel_fd = cancel_fd,
		.fetched = fetched,
		.max_bytes = max_bytes,
	};

	if (source->type->render(source, &ask, &collector.sink, error))
		return true;
	if (collector.too_large)
		return error_set(error, EFBIG, "%s is over %s", target, size_spell(max_bytes).text);
	return false;
}

void fetched_free(struct fetched *fetched)
{
	fields_free(&fetched->headers);
	buffer_free(&fetched->body);
}
