/* Builds libmicrohttpd's responses. */
#include "serve/request/reply.h"

#include <fcntl.h>
#include <inttypes.h>

#include "core/base/cleanup.h"
#include "core/http/conditions.h"
#include "core/key.h"
#include "serve/request/headers.h"
#include "serve/request/report.h"

#define STREAM_BLOCK_BYTES (64 * KIB)
#define RETRY_AFTER_SECONDS 5

/* What libmicrohttpd spends on a header, cookie or parameter, and on its own lines of a head. */
#define VALUE_ENTRY_BYTES 64
#define OWN_HEAD_BYTES 256

void reply_queue(struct request *request, struct MHD_Response *response, unsigned status,
                 int64_t size_bytes, enum outcome outcome)
{
	request->failed = !response || MHD_queue_response(request->latch.connection, status,
	                                                  response) != MHD_YES;
	request_report(request, status, size_bytes, outcome);
}

void reply_note_visit(const struct request *request, const struct page *page)
{
	if (page->kind != PAGE_ASSET && page->record.status == MHD_HTTP_OK)
		visits_note(request->loop->services->visits, request->loop->index,
		            request->name.key);
}

static struct MHD_Response *with_headers(struct MHD_Response *response,
                                         const struct fields *headers)
{
	/* libmicrohttpd refuses an empty value, and a blank one means the same (RFC 9110 5.5). */
	if (response)
		FIELDS_EACH(field, headers)
			MHD_add_response_header(response, field.name,
			                        *field.value ? field.value : " ");
	return response;
}

/*
 * The two heads share the connection's memory, and where they don't fit libmicrohttpd hangs up
 * without a word. It also keeps a copy of the cookies there, and an entry for each named value.
 */
static bool heads_overflow(const struct request *request, const struct fields *headers)
{
	const struct view *view = &request->loop->view;
	struct MHD_Connection *connection = request->latch.connection;
	const union MHD_ConnectionInfo *info =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE);
	const char *cookies = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Cookie");
	int values = MHD_get_connection_values(
		connection, MHD_HEADER_KIND | MHD_COOKIE_KIND | MHD_GET_ARGUMENT_KIND, NULL, NULL);
	size_t size_bytes = (info ? info->header_size : 0) + text_of(cookies).size +
	                    (size_t)values * VALUE_ENTRY_BYTES + headers->parts.packed.size +
	                    list_count(&headers->parts) + OWN_HEAD_BYTES;

	if (size_bytes <= view->settings->max_header_bytes)
		return false;
	counters_trouble(view->counters, TROUBLE_SOURCE,
	                 "the headers of %.*s and of its answer take %s; raise max-header-size",
	                 TEXT_ARGS(key_path(request->name.key)), size_spell(size_bytes).text);
	return true;
}

/* Takes the response, which may be NULL if memory or descriptors ran out. */
static enum step send_once(struct request *request, struct MHD_Response *response,
                           struct fields *headers, unsigned status, int64_t size_bytes,
                           enum outcome outcome)
{
	if (request->loop->services->draining)
		fields_set(headers, "Connection", "close");
	reply_queue(request, with_headers(response, headers), status, size_bytes, outcome);
	if (response)
		MHD_destroy_response(response);
	return STEP_DONE;
}

static void page_let_go(void *page)
{
	page_release(&(struct page *){page});
}

static struct MHD_Response *body_response(struct page *page, enum encoding encoding,
                                          uint64_t offset, uint64_t size_bytes)
{
	const struct body *body = &page->bodies[encoding];
	struct MHD_Response *response;

	if (body->data) {
		response = MHD_create_response_from_buffer_with_free_callback_cls(
			(size_t)size_bytes, body->data + offset, page_let_go, page);
		if (response)
			page_hold(page);
		return response;
	}

	AUTO(fd_close) int fd = fcntl(body->fd, F_DUPFD_CLOEXEC, 0);

	response = fd < 0 ? NULL
	                  : MHD_create_response_from_fd_at_offset64(size_bytes, fd,
	                                                            body->offset + offset);
	if (response)
		fd_take(&fd);
	return response;
}

static ssize_t read_nothing(void *context, uint64_t position, char *into, size_t size)
{
	(void)context, (void)position, (void)into, (void)size;
	return MHD_CONTENT_READER_END_OF_STREAM;
}

/* For HEAD and 304, which may state the body's true length or none (RFC 9110 8.6). */
static struct MHD_Response *bodiless_response(int64_t size_bytes)
{
	struct MHD_Response *response = MHD_create_response_from_callback(
		size_bytes < 0 ? MHD_SIZE_UNKNOWN : (uint64_t)size_bytes, 1, read_nothing, NULL,
		NULL);

	/* Closing is the only way to have 0.9.75 state none without sending a stray last chunk. */
	if (response && size_bytes < 0)
		MHD_set_response_options(response, MHD_RF_HTTP_VERSION_1_0_ONLY, MHD_RO_END);
	return response;
}

static struct presentation presentation_of(const struct request *request, const struct page *page,
                                           const char *cache_status, int64_t wall_ns)
{
	return (struct presentation){
		.page = page,
		.encoding = page_encoding(page, request->name.accepted),
		.cache_status = cache_status,
		.wall_ns = wall_ns,
		.storable = request->aim == AIM_PAGE && !request->loop->view.settings->dev,
	};
}

struct MHD_Response *reply_prepare(struct request *request, struct page *page, int64_t wall_ns)
{
	struct presentation presentation =
		presentation_of(request, page, CACHE_STATUS_HIT, wall_ns);
	struct fields *headers = headers_begin(request->loop);
	uint64_t size_bytes = page->record.extents[presentation.encoding].size_bytes;

	headers_present(request, &presentation, headers);
	return with_headers(body_response(page, presentation.encoding, 0, size_bytes), headers);
}

static struct selection select_in(const struct request *request, const struct fields *asked,
                                  enum encoding encoding)
{
	AUTO(buffer_free) struct buffer etag = {0};
	const struct settings *settings = request->loop->view.settings;
	const struct page *page = request->page;

	headers_etag(settings, page, encoding, &etag);

	struct representation representation = {etag.data, headers_modified(settings, page),
	                                        page->record.extents[encoding].size_bytes};

	return conditions_select(asked, request->is_get, &representation);
}

/* A client that holds the same bytes in another coding is told that they have not changed. */
static struct selection selection_for(const struct request *request, enum encoding *encoding)
{
	AUTO(fields_free) struct fields asked = {0};
	const struct record *record = &request->page->record;
	enum encoding other =
		*encoding == ENCODING_IDENTITY ? request->name.accepted : ENCODING_IDENTITY;

	if (!request->intake.conditional || record->status != MHD_HTTP_OK)
		return (struct selection){record->status, 0, record->extents[*encoding].size_bytes};

	connection_headers(request->latch.connection, &asked);

	struct selection selection = select_in(request, &asked, *encoding);

	if (selection.status == MHD_HTTP_OK && request->intake.if_none_match &&
	    other != *encoding &&
	    select_in(request, &asked, other).status == MHD_HTTP_NOT_MODIFIED) {
		*encoding = other;
		selection.status = MHD_HTTP_NOT_MODIFIED;
	}
	return selection;
}

static enum step reply_unmet(struct request *request, unsigned status, uint64_t size_bytes,
                             enum outcome outcome)
{
	AUTO(pointer_free) char *range = string_format("bytes */%" PRIu64, size_bytes);

	if (status == MHD_HTTP_PRECONDITION_FAILED)
		return reply_message(request, status, "A precondition does not hold.", NULL,
		                     outcome);
	return reply_message(request, status, "The range lies outside the file.",
	                     &(struct field){"Content-Range", range}, outcome);
}

enum step reply_page(struct request *request, enum outcome outcome, const char *cache_status)
{
	struct page *page = request->page;
	struct presentation presentation =
		presentation_of(request, page, cache_status, time_wall());
	struct selection selection = selection_for(request, &presentation.encoding);
	uint64_t whole_bytes = page->record.extents[presentation.encoding].size_bytes;
	bool selected = selection.status != page->record.status;

	if (selected && selection.status >= 400)
		return reply_unmet(request, selection.status, whole_bytes, outcome);

	struct fields *headers = headers_begin(request->loop);

	headers_present(request, &presentation, headers);
	if (heads_overflow(request, headers))
		return reply_message(request, MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE,
		                     "The request's headers are too large.", NULL, OUTCOME_REFUSED);
	reply_note_visit(request, page);

	if (selection.status == MHD_HTTP_NOT_MODIFIED) {
		bool known = whole_bytes > 0 || presentation.encoding == ENCODING_IDENTITY;

		return send_once(request,
		                 bodiless_response(known ? (int64_t)whole_bytes : SIZE_UNKNOWN),
		                 headers, selection.status, 0, outcome);
	}
	if (selected) {
		AUTO(pointer_free)
		char *range =
			string_format("bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, selection.offset,
		                      selection.offset + selection.size_bytes - 1, whole_bytes);

		fields_set(headers, "Content-Range", range);
	}
	return send_once(
		request,
		body_response(page, presentation.encoding, selection.offset, selection.size_bytes),
		headers, selection.status, (int64_t)selection.size_bytes, outcome);
}

/* vpcache's own answers are never kept, so that a file that appears later is seen at once. */
static struct fields *own_headers(struct request *request, unsigned status, const char *type)
{
	struct fields *headers = headers_begin(request->loop);

	if (status == MHD_HTTP_SERVICE_UNAVAILABLE) {
		int64_t seconds = (request->waiter.result.retry_after_ns + SECOND - 1) / SECOND;
		AUTO(pointer_free)
		char *retry =
			string_format("%" PRId64, seconds > 0 ? seconds : RETRY_AFTER_SECONDS);

		fields_set(headers, "Retry-After", retry);
	}
	fields_set(headers, "Content-Type", type ? type : MEDIA_HTML);
	fields_set(headers, "Cache-Control", "no-store");
	return headers;
}

enum step reply_error_page(struct request *request, unsigned status, enum outcome outcome)
{
	const struct record *record = &request->page->record;
	uint64_t size_bytes = record->extents[ENCODING_IDENTITY].size_bytes;

	return send_once(request, body_response(request->page, ENCODING_IDENTITY, 0, size_bytes),
	                 own_headers(request, status, fields_get(&record->headers, "Content-Type")),
	                 status, (int64_t)size_bytes, outcome);
}

enum step reply_message(struct request *request, unsigned status, const char *message,
                        const struct field *extra, enum outcome outcome)
{
	AUTO(pointer_free) char *line = string_format("%s\n", message);
	struct fields *headers = own_headers(request, status, MEDIA_TEXT);

	if (extra)
		fields_set(headers, extra->name, extra->value);
	return send_once(request,
	                 MHD_create_response_from_buffer(strlen(line), line, MHD_RESPMEM_MUST_COPY),
	                 headers, status, (int64_t)strlen(line), outcome);
}

enum step reply_unavailable(struct request *request)
{
	request->tier = TIER_NONE;
	return reply_message(request, MHD_HTTP_SERVICE_UNAVAILABLE,
	                     "This page is not available just now. Please try again shortly.", NULL,
	                     OUTCOME_UNAVAILABLE);
}

static ssize_t read_stream(void *context, uint64_t position, char *into, size_t size)
{
	struct request *request = context;
	struct stream_waker waker = request_waker(request);

	(void)position;
	latch_reset(&request->latch);

	ssize_t count = stream_poll_read(request->waiter.result.stream, into, size, &waker);

	if (count == STREAM_WAIT)
		return 0;
	if (count == STREAM_BROKEN)
		return MHD_CONTENT_READER_END_WITH_ERROR;
	return count == 0 ? MHD_CONTENT_READER_END_OF_STREAM : count;
}

enum step reply_stream(struct request *request, enum outcome outcome, const char *cache_status)
{
	struct result *result = &request->waiter.result;
	struct fields *headers = &result->headers;
	int64_t size_bytes = result->status == MHD_HTTP_NO_CONTENT ? 0 : result->size_bytes;
	struct MHD_Response *response;

	headers_pass_on(request, outcome == OUTCOME_BYPASS, headers);
	fields_add(headers, TEXT("Cache-Status"), text_of(cache_status));
	if (heads_overflow(request, headers))
		return reply_message(request, MHD_HTTP_BAD_GATEWAY,
		                     "The headers of the request and its answer are too large.",
		                     NULL, OUTCOME_UNAVAILABLE);

	if (result->status == MHD_HTTP_NOT_MODIFIED || (request->reads && !request->is_get))
		response = bodiless_response(size_bytes);
	else
		response = MHD_create_response_from_callback(
			size_bytes < 0 ? MHD_SIZE_UNKNOWN : (uint64_t)size_bytes,
			STREAM_BLOCK_BYTES, read_stream, request, NULL);
	return send_once(request, response, headers, result->status, size_bytes, outcome);
}
