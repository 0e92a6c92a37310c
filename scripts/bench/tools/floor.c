/*
 * floor PORT FILE
 *
 * The least that a server can do: an epoll loop that answers whatever it reads with FILE, which
 * holds a whole HTTP response. It parses nothing, so each request must arrive in one piece.
 */
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "scripts/bench/tools/common/tool.h"

static void watch(int epoll_fd, int fd)
{
	struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};

	if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event) < 0)
		err(1, "cannot watch a socket");
}

static void answer(int fd, struct text response)
{
	char request[4096];

	if (recv(fd, request, sizeof request, 0) <= 0 ||
	    send(fd, response.data, response.size, MSG_NOSIGNAL) < 0)
		close(fd);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: floor PORT FILE");

	struct buffer response = {0};
	int listener = loopback_listen((uint16_t)tool_number(argv[1]));
	int epoll_fd = epoll_create1(0);

	tool_read(argv[2], &response);
	watch(epoll_fd, listener);

	for (;;) {
		struct epoll_event events[128];
		int count = epoll_wait(epoll_fd, events, COUNT_OF(events), -1);

		for (int i = 0; i < count; i++) {
			if (events[i].data.fd == listener)
				watch(epoll_fd, accept(listener, NULL, NULL));
			else
				answer(events[i].data.fd, buffer_view(&response));
		}
	}
}
