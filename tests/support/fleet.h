/* A real Redis, and nodes that share it and one origin. */
#pragma once

#include "tests/support/scenario.h"

#define NODES 3

struct fleet {
	struct origin *origin;
	struct process *redis;
	const char *const *redis_arguments;
	unsigned port;
	struct server *nodes[NODES];
};

/* Starts the origin, which has /price at "10", and Redis with these further arguments or NULL. */
struct fleet *fleet_prepare(const char *const *redis_arguments);

/* The settings of the node web1, web2 or web3. More members of `fleet:` may follow. */
const char *fleet_settings(const struct fleet *fleet, size_t index);

/* Starts a node in a directory named after it. `more` follows its settings. */
struct server *fleet_start_node(struct fleet *fleet, size_t index, const char *more,
                                int64_t clock_offset_ns);

/* All of the above, with /price stored on every node. */
struct fleet *fleet_start(const char *more);

/* Expects this /price from every node. */
#define expect_price(fleet, price) HERE(fleet_check_price(fleet, price))
void fleet_check_price(const struct fleet *fleet, const char *price);

/* SIGKILL. It comes back with what was last saved, by default nothing. */
void redis_kill(struct fleet *fleet);
void redis_start(struct fleet *fleet);

/* What redis-cli prints for a line of words. */
const char *redis_cli(const struct fleet *fleet, const char *words);
