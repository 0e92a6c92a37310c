/*
 * library PORT FILE
 *
 * The least that a server on libmicrohttpd can do: it queues one finished response for every
 * request, with the connection memory that vpcache has by default. FILE holds a whole HTTP
 * response.
 */
#include <microhttpd.h>
#include <stdlib.h>
#include <unistd.h>

#include "scripts/bench/tools/common/tool.h"

#define CONNECTION_BYTES (16 * KIB)

static struct MHD_Response *response_parse(struct text whole)
{
	struct text head = {whole.data, head_size(whole)};
	struct text body = text_from(whole, head.size);
	struct MHD_Response *response = MHD_create_response_from_buffer(
		body.size, (void *)body.data, MHD_RESPMEM_MUST_COPY);

	text_cut(&head, '\n');
	for (struct text line; (line = text_trim(text_cut(&head, '\n'))).size > 0;) {
		char *name = text_copy(text_cut(&line, ':'));
		char *value = text_copy(text_trim(line));

		if (!text_is_nocase(text_of(name), "Content-Length"))
			MHD_add_response_header(response, name, value);
		free(name);
		free(value);
	}
	return response;
}

static enum MHD_Result answer(void *response, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **state)
{
	(void)url, (void)method, (void)version, (void)upload;
	*upload_size = 0;

	/* A response that is queued in the first call closes the connection. */
	if (*state)
		return MHD_queue_response(connection, MHD_HTTP_OK, response);
	*state = response;
	return MHD_YES;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: library PORT FILE");

	struct buffer whole = {0};

	tool_read(argv[2], &whole);
	if (!MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, 0, NULL, NULL, answer,
	                      response_parse(buffer_view(&whole)), MHD_OPTION_LISTEN_SOCKET,
	                      loopback_listen((uint16_t)tool_number(argv[1])),
	                      MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES, MHD_OPTION_END))
		errx(1, "cannot start libmicrohttpd");
	for (;;)
		pause();
}
