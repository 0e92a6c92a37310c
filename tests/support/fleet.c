/* Starts Redis and the nodes. */
#include "tests/support/fleet.h"

#include <netinet/in.h>
#include <stdio.h>

#include "core/base/cleanup.h"

#if !VPCACHE_FLEET
/* Only the programs that start a fleet link this file. 77 tells the runner to skip them. */
__attribute__((constructor)) static void skip_all(void)
{
	puts("this build has no fleet");
	exit(77);
}
#endif

static void port_release(void *fd)
{
	fd_close(fd);
}

/* Bound but not listening, the port refuses connections while Redis is down, and stays ours. */
static unsigned port_reserve(void)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	socklen_t size = sizeof(address);
	int *fd = test_keep(NEW(int));
	int on = 1;

	*fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (*fd < 0 || setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) < 0 ||
	    bind(*fd, (struct sockaddr *)&address, size) < 0 ||
	    getsockname(*fd, (struct sockaddr *)&address, &size) < 0)
		test_fail("cannot reserve a port: %m");
	test_defer(port_release, fd);
	return ntohs(address.sin_port);
}

void redis_start(struct fleet *fleet)
{
	const char *const *own =
		WORDS("--bind", "127.0.0.1", "--port", formatted("%u", fleet->port), "--save", "");

	fleet->redis =
		process_start("redis-server", .arguments = words_join(own, fleet->redis_arguments));
	process_await_out(fleet->redis, "Ready to accept connections");
}

void redis_kill(struct fleet *fleet)
{
	process_signal(fleet->redis, SIGKILL);
	process_finish(fleet->redis);
}

const char *redis_cli(const struct fleet *fleet, const char *words)
{
	return shell("redis-cli -h 127.0.0.1 -p %u %s", fleet->port, words)->out;
}

struct fleet *fleet_prepare(const char *const *redis_arguments)
{
	struct fleet *fleet = test_keep(NEW(struct fleet));

	fleet->origin = origin_start();
	fleet->port = port_reserve();
	fleet->redis_arguments = words_keep(redis_arguments);
	origin_set(fleet->origin, "/price", "10");
	redis_start(fleet);
	return fleet;
}

const char *fleet_settings(const struct fleet *fleet, size_t index)
{
	return formatted("origin: %s\nthreads: 1\n"
	                 "fleet:\n  redis: redis://127.0.0.1:%u\n  name: shop\n  node: web%zu\n",
	                 fleet->origin->url, fleet->port, index + 1);
}

struct server *fleet_start_node(struct fleet *fleet, size_t index, const char *more,
                                int64_t clock_offset_ns)
{
	fleet->nodes[index] = server_start(formatted("%s%s", fleet_settings(fleet, index), more),
	                                   .directory = formatted("web%zu", index + 1),
	                                   .clock_offset_ns = clock_offset_ns);
	return fleet->nodes[index];
}

struct fleet *fleet_start(const char *more)
{
	struct fleet *fleet = fleet_prepare(NULL);

	for (size_t i = 0; i < NODES; i++)
		fleet_start_node(fleet, i, more, 0);
	fleet_check_price(fleet, "10");
	return fleet;
}

void fleet_check_price(const struct fleet *fleet, const char *price)
{
	for (size_t i = 0; i < NODES; i++) {
		struct visit_request ask = {.path = "/price"};

		check_reply(visit_finish(visit_begin(fleet->nodes[i], ask)), 200, price);
	}
}
