/*
 * Kills the server, a purge and the warmer at random points, under load. For a long run:
 *
 *	CRASH_ROUNDS=1000 CRASH_SEED=7 CK_TIMEOUT_MULTIPLIER=30 scripts/test abuse/crash
 */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/scenario.h"

#define PAGES 12
#define VISITS 24
#define PAGE_BYTES 20000
#define KILL_WITHIN_NS (25 * MILLISECOND)

struct world {
	struct server *server;
	atomic_uint version; /* what the origin renders now */
	unsigned promised;   /* no page older than this may be sent */
	unsigned seed;
	char body[PAGE_BYTES + 1];
};

static unsigned number_from(const char *variable, unsigned otherwise)
{
	const char *value = getenv(variable);

	return value ? (unsigned)strtoul(value, NULL, 10) : otherwise;
}

static unsigned pick(struct world *world, unsigned choices)
{
	return (unsigned)rand_r(&world->seed) % choices;
}

/* Every line is the version, so a mix of two pages shows, and so does a short one. */
static void page_write(char body[static PAGE_BYTES + 1], unsigned version)
{
	for (size_t at = 0; at < PAGE_BYTES; at += 10)
		snprintf(body + at, 11, "%09u\n", version % 1000000000);
}

static void render(const struct origin_request *request, struct origin_answer *answer,
                   void *context)
{
	struct world *world = context;

	(void)request;
	page_write(world->body, world->version);
	answer->body = formatted("%s", world->body);
	answer->headers = origin_headers("Cache-Tag: all-pages");
}

static unsigned version_of_whole(const char *body)
{
	char whole[PAGE_BYTES + 1];
	unsigned version = (unsigned)strtoul(body, NULL, 10);

	page_write(whole, version);
	ck_assert_msg(strcmp(body, whole) == 0, "a page of version %u is torn", version);
	return version;
}

static struct visit *visit_page(struct world *world, unsigned page)
{
	return visit_start(world->server, formatted("/p/%u", page),
	                   .headers = pick(world, 2) ? WORDS("Accept-Encoding: gzip") : NULL);
}

static void expect_page(const struct reply *reply, unsigned promised)
{
	ck_assert_int_eq(reply->status, 200);
	ck_assert_uint_ge(version_of_whole(reply->body), promised);
}

static struct process *purge_start(struct world *world)
{
	switch (pick(world, 3)) {
	case 0:
		return vpcache_start(world->server, "purge-all");
	case 1:
		return vpcache_start(world->server, "purge", "--prefix", "/p");
	default:
		return vpcache_start(world->server, "purge", "--tag", "all-pages");
	}
}

/* Before any request can heal it, the tree must be fit for another file server. */
static void expect_whole_files(void)
{
	for (unsigned page = 0; page < PAGES; page++)
		if (scratch_exists(formatted("tree/p/%u.html", page)))
			version_of_whole(scratch_read(formatted("tree/p/%u.html", page)));
}

static void expect_no_repair(const struct process *process)
{
	expect_lacks(process_err(process), "ledger");
	expect_lacks(process_err(process), "render-stamp");
}

static void round_play(struct world *world)
{
	struct server *server = world->server;
	struct visit *visits[VISITS];
	unsigned victim = pick(world, 3);
	unsigned version = ++world->version;
	struct process *purge = purge_start(world);
	struct process *warm = vpcache_start(server, "warm");
	unsigned visits_before = pick(world, VISITS);

	for (unsigned i = 0; i < visits_before; i++)
		visits[i] = visit_page(world, pick(world, PAGES));

	/* This is no wait for anything: it picks the point at which the victim dies. */
	time_sleep(pick(world, KILL_WITHIN_NS));
	for (unsigned i = visits_before; i < VISITS; i++)
		visits[i] = visit_page(world, pick(world, PAGES));
	time_sleep(pick(world, MILLISECOND));

	if (victim == 0)
		server_kill(server);
	else if (process_running(victim == 1 ? purge : warm))
		process_signal(victim == 1 ? purge : warm, SIGKILL);

	for (unsigned i = 0; i < VISITS; i++) {
		struct reply *reply = visit_finish(visits[i]);

		if (victim != 0 || (reply->status != 0 && !reply->cut_off))
			expect_page(reply, world->promised);
	}

	expect_no_repair(process_finish(warm));
	expect_no_repair(process_finish(purge));
	ck_assert(purge->status == 0 || victim == 1);
	if (purge->status == 0)
		world->promised = version;
	expect_whole_files();
	expect_no_repair(server->process);

	if (victim == 0)
		server_restart(server);

	/* Only some, so that the next round's warmer and visitors have pages to render. */
	for (unsigned i = 0; i < PAGES / 4; i++)
		expect_page(visit_finish(visit_page(world, pick(world, PAGES))), world->promised);
}

START_TEST(a_kill_tears_no_page_and_loses_no_purge)
{
	static struct world world;
	struct origin *origin = origin_start();
	unsigned rounds = number_from("CRASH_ROUNDS", 20);

	world.seed = number_from("CRASH_SEED", 1);
	origin_handle(origin, render, &world);
	world.server = server_start(formatted("origin: %s\nwarm-rate: 0\n", origin->url));

	for (unsigned round = 0; round < rounds; round++)
		round_play(&world);

	for (unsigned page = 0; page < PAGES; page++)
		expect_page(visit_finish(visit_page(&world, page)), world.promised);

	json_t *status = vpcache(world.server, "status", "--json")->json;

	ck_assert_int_eq(json_number_at(status, "pages.fresh"), PAGES);
	ck_assert_int_eq(json_number_at(status, "pages.damaged"), 0);
	ck_assert(!scratch_exists("tree/.vpcache/ledger.damaged"));
}
END_TEST

SUITE(a_kill_tears_no_page_and_loses_no_purge)
