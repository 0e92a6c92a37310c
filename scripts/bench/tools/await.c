/*
 * await PORT PATH TEXT
 *
 * Asks for PATH every millisecond until the answer is a 200 that holds TEXT, and prints the wall
 * time of that answer, in seconds. The server need not be listening yet.
 */
#include <stdio.h>
#include <unistd.h>

#include "core/base/cleanup.h"
#include "core/base/timing.h"
#include "scripts/bench/tools/common/tool.h"

#define PATIENCE_SECONDS 120
#define READ_BYTES (64 * KIB)

static bool answer_holds(uint16_t port, const char *path, const char *text)
{
	AUTO(buffer_free) struct buffer answer = {0};
	int fd = loopback_connect(port);
	ssize_t size;

	if (fd < 0)
		return false;

	dprintf(fd, "GET %s HTTP/1.1\r\nHost: 127.0.0.1:%u\r\nConnection: close\r\n\r\n", path,
	        port);
	while ((size = read(fd, buffer_reserve(&answer, READ_BYTES), READ_BYTES)) > 0)
		buffer_resize(&answer, answer.size + (size_t)size);
	close(fd);

	return text_starts(buffer_view(&answer), "HTTP/1.1 200") &&
	       memmem(answer.data, answer.size, text, strlen(text));
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(2, "usage: await PORT PATH TEXT");

	uint16_t port = (uint16_t)tool_number(argv[1]);

	alarm(PATIENCE_SECONDS);
	while (!answer_holds(port, argv[2], argv[3]))
		time_sleep(MILLISECOND);
	printf("%.6f\n", (double)time_wall() / SECOND);
	return 0;
}
