/* Shorthand for scenarios that put a server before an origin, and ask what it did. */
#pragma once

#include "tests/support/scenario.h"

/* A server whose source is the origin. The rest is as for server_start. */
#define server_before(origin, yaml, ...) \
	server_start(formatted("origin: %s\n%s", (origin)->url, yaml), __VA_ARGS__)

/* Stores `body` at the path, and leaves the origin answering `next` there. */
#define page_store(server, origin, path, body, next) \
	HERE(page_store_then_change(server, origin, path, body, next))
void page_store_then_change(struct server *server, struct origin *origin, const char *path,
                            const char *body, const char *next);

/* The body that a GET brings now. */
const char *body_at(const struct server *server, const char *path);

/* Waits for a change that the server notices by itself, or makes in the background. */
#define await_body(server, path, body) eventually(strcmp(body_at(server, path), body) == 0)

/* What `vpcache why` says. */
const char *verdict_of(const struct server *server, const char *url);

/* How often the running server has met a kind of trouble, by its name in core/counters.c. */
int64_t troubles_of(const struct server *server, const char *kind);

/* With `debug: true`: waits for the line of the request with this number, counted from 0. */
json_t *decision_await(const struct server *server, size_t index);

/* The one file that matches a shell pattern. */
const char *scratch_find(const char *pattern);
