/* Turns an answer into headers and a body. */
#include "render/site/answer/send.h"

#define PIECE_BYTES (64 * KIB)

static const char *const cache_controls[] = {
	[LIFE_DEFAULT] = NULL,
	[LIFE_IMMUTABLE] = "public, max-age=31536000, immutable",
	[LIFE_SHORT] = "public, max-age=0, s-maxage=60",
	[LIFE_PROVISIONAL] = "public, max-age=0, s-maxage=1, stale-while-revalidate=0",
};

static bool send_head(const struct answer *answer, struct sink *sink)
{
	AUTO(fields_free) struct fields headers = {0};
	AUTO(buffer_free) struct buffer tags = {0};

	list_join(&answer->tags, ",", &tags);
	fields_set(&headers, "Content-Type", answer->type);
	if (tags.size > 0)
		fields_set(&headers, "Cache-Tag", tags.data);
	if (cache_controls[answer->life])
		fields_set(&headers, "Cache-Control", cache_controls[answer->life]);
	if (answer->location.size > 0)
		fields_set(&headers, "Location", answer->location.data);
	if (answer->status == 405)
		fields_set(&headers, "Allow", "GET, HEAD");
	return sink->head(sink, answer->status, &headers,
	                  answer->file_fd >= 0 ? answer->file_bytes : (int64_t)answer->body.size);
}

static bool send_piece(struct sink *sink, struct text piece, struct error *error)
{
	if (sink->patience_ns)
		sink->deadline_ns = time_add(time_steady(), sink->patience_ns);
	return piece.size == 0 || sink->body(sink, piece) ||
	       error_set(error, ECANCELED, "the answer was not taken");
}

static bool send_file(const struct answer *answer, struct sink *sink, struct error *error)
{
	AUTO(pointer_free) char *piece = memory_resize(NULL, PIECE_BYTES, 1);

	for (uint64_t sent = 0; sent < (uint64_t)answer->file_bytes; sent += PIECE_BYTES) {
		size_t size = MIN((uint64_t)answer->file_bytes - sent, PIECE_BYTES);

		if (!file_read_at(answer->file_fd, piece, size, sent))
			return error_set(error, errno, "cannot read static/%s", answer->path);
		if (!send_piece(sink, (struct text){piece, size}, error))
			return false;
	}
	return true;
}

bool answer_send(const struct answer *answer, bool with_body, struct sink *sink,
                 struct error *error)
{
	if (!send_head(answer, sink))
		return error_set(error, ECANCELED, "the answer was not taken");
	if (!with_body)
		return true;
	return answer->file_fd >= 0 ? send_file(answer, sink, error)
	                            : send_piece(sink, buffer_view(&answer->body), error);
}
