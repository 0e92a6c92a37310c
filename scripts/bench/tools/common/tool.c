/* What the benchmark's programs share: arguments, loopback sockets and HTTP heads. */
#include "scripts/bench/tools/common/tool.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "core/base/file.h"

#define FILE_MAX_BYTES (16 * MIB)

uint64_t tool_number(const char *argument)
{
	uint64_t number;

	if (!text_to_number(text_of(argument), &number))
		errx(2, "'%s' is not a whole number", argument);
	return number;
}

void tool_read(const char *path, struct buffer *contents)
{
	struct error error;

	if (!file_read(AT_FDCWD, path, FILE_MAX_BYTES, contents, &error))
		errx(1, "%s", error.message);
}

static struct sockaddr_in loopback_address(uint16_t port)
{
	return (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
}

static int socket_open(void)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	int on = 1;

	if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) < 0)
		err(1, "cannot open a socket");
	return fd;
}

int loopback_listen(uint16_t port)
{
	struct sockaddr_in address = loopback_address(port);
	int fd = socket_open();

	if (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, SOMAXCONN) < 0)
		err(1, "cannot listen on port %u", port);
	return fd;
}

int loopback_connect(uint16_t port)
{
	struct sockaddr_in address = loopback_address(port);
	int fd = socket_open();

	if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
		return fd;
	close(fd);
	return -1;
}

size_t head_size(struct text bytes)
{
	const char *blank_line = memmem(bytes.data, bytes.size, "\r\n\r\n", 4);

	return blank_line ? (size_t)(blank_line - bytes.data) + 4 : 0;
}

bool head_content_length(struct text head, uint64_t *size_bytes)
{
	while (head.size > 0) {
		struct text line = text_cut(&head, '\n');

		if (text_is_nocase(text_cut(&line, ':'), "Content-Length"))
			return text_to_number(text_trim(line), size_bytes);
	}
	return false;
}
