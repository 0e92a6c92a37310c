/* What the scenarios of the warmer and the admin listener share. */
#pragma once

#include "tests/support/scenario.h"

/* An origin with a page at every path under /p/, and settings for an unpaced warmer in front. */
struct origin *warming_origin(const char *more_yaml);

/* Writes the file "urls", with /p/0 and so on. */
void warming_write_urls(int count);

/* The targets that the origin was asked for, from that request on, joined by blanks. */
const char *warming_asked(struct origin *origin, size_t first);

#define expect_tally(process, rendered, fresh, failed, remaining) \
	HERE(check_tally(process, rendered, fresh, failed, remaining))
struct process *check_tally(struct process *process, int rendered, int fresh, int failed,
                            int remaining);

#define ADMIN_TOKEN "open-sesame"
#define ADMIN_BEARER "Authorization: Bearer " ADMIN_TOKEN

/* Starts a server in front of a warming_origin, with an admin listener. */
struct server *admin_server_start(struct origin **origin, const char *more_yaml);

/* As fetch, to the admin listener: with the token, and with only the headers given. */
#define admin_fetch(server, ...) \
	admin_fetch_bare(server, __VA_ARGS__, .headers = WORDS(ADMIN_BEARER))
#define admin_fetch_bare(server, ...) fetch(server, __VA_ARGS__, .address = (server)->admin)

/* The body of a reply that must be a 200. */
json_t *admin_json(struct reply *reply);
