/* The theme's fingerprint, and the purge that follows a change. */
#include <stdio.h>

#include "tests/support/scenario.h"

static const char *fingerprint_of(const char *theme)
{
	return json_string_at(vpcache(NULL, "fingerprint", "--json", "--theme", theme)->json,
	                      "fingerprint");
}

static bool applied(void)
{
	json_t *answer = vpcache(NULL, "fingerprint", "--apply", "--json")->json;

	return json_is_true(json_at(answer, "changed"));
}

static void await_body(struct server *server, const char *body)
{
	eventually(strcmp(fetch(server, "/")->body, body) == 0);
}

/* Worked out with b2sum. If this changes, an upgrade purges every site. */
START_TEST(the_fingerprint_is_the_same_in_every_version)
{
	scratch_write("theme/a", "one");
	ck_assert_str_eq(fingerprint_of("theme"),
	                 "3323031d0b775e06694aa5e875f638876499081729f4309e68c8f6accc8f741c");
}
END_TEST

START_TEST(only_names_and_contents_count)
{
	shell("mkdir -p a/sub b/sub b/empty b/.git; echo 1 >a/x; echo 2 >a/sub/y; echo 2 >two;"
	      "ln -s ../../two b/sub/y; ln -s .. b/sub/up; echo 1 >b/x; touch -d 2001-01-01 b/x;"
	      "touch b/x~ b/.x.swp b/.git/HEAD; ln -s nowhere 'b/.#x'; mkfifo b/pipe");

	const char *first = fingerprint_of("a");

	ck_assert_str_eq(fingerprint_of("b/"), first);
	shell("mv a/x a/z; echo 3 >two");
	ck_assert_str_ne(fingerprint_of("a"), first);
	ck_assert_str_ne(fingerprint_of("b"), first);
}
END_TEST

START_TEST(a_theme_that_cannot_be_read_purges_nothing)
{
	static const char *const rows[][2] = {
		{"true", "cannot read the theme"},
		{"mkdir theme; ln -s loop theme/loop", "cannot follow"},
		{"mkdir -p theme/$(seq -s/ 32)", "limit of 32 levels"},
		{"truncate -s 2049M theme", "2048 MiB"},
	};

	settings_write(NULL, "exec: echo\ntheme: theme\n");
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		shell("rm -rf theme; %s", rows[i][0]);
		expect_contains(expect_exit(vpcache_try(NULL, "fingerprint", "--apply"), 1)->err,
		                rows[i][1]);
		ck_assert(!scratch_exists("tree/.render-stamp"));
	}
}
END_TEST

START_TEST(a_change_is_purged_once)
{
	settings_write(NULL, "exec: echo\ntheme: theme\n");
	scratch_write("theme/a", "one");
	ck_assert(applied());

	const char *stamp = scratch_read("tree/.render-stamp");

	ck_assert(!applied());
	ck_assert_str_eq(scratch_read("tree/.render-stamp"), stamp);

	scratch_write("theme/a", "two");
	vpcache(NULL, "purge-all");
	ck_assert(!applied());
}
END_TEST

START_TEST(a_tree_inside_the_theme_is_not_part_of_it)
{
	settings_write(NULL, "exec: echo\ntheme: .\n");
	ck_assert(applied());
	scratch_write("tree/index.html", "rendered");
	ck_assert(!applied());
}
END_TEST

START_TEST(the_server_follows_editors_and_deploys)
{
	static const char *const changes[] = {
		"printf 0 >current/theme/parts/a",
		"printf 1 >draft; mv draft current/theme/parts/a",
		"cp -r v1 v2; printf 2 >v2/theme/parts/a; ln -s v2 next; mv -T next current",
		"printf 3 >v2/theme/parts/a",
		"rm -r v2/theme; mkdir -p v2/theme/parts; printf 4 >v2/theme/parts/a",
		"printf 5 >outside; ln -sf \"$PWD/outside\" v2/theme/parts/a",
		"printf 6 >outside",
	};

	scratch_write("v1/theme/parts/a", "first");
	shell("ln -s v1 current");

	struct server *server =
		server_start("exec: cat current/theme/parts/a\ntheme: current/theme\n");

	expect_body(server, "/", "first");
	for (size_t i = 0; i < COUNT_OF(changes); i++) {
		shell("%s", changes[i]);
		await_body(server, formatted("%zu", i));
	}
}
END_TEST

START_TEST(a_theme_that_vanishes_costs_no_page)
{
	scratch_write("theme/a", "one");

	struct server *server = server_start("exec: cat theme/a\ntheme: theme\n");

	expect_body(server, "/", "one");
	shell("mv theme away");
	server_await_log(server, "cannot read the theme");
	expect_cache(expect_body(server, "/", "one"), "hit");

	shell("printf two >away/a; mv away theme");
	await_body(server, "two");
}
END_TEST

START_TEST(a_start_purges_only_for_another_theme_and_refuses_a_missing_one)
{
	scratch_write("theme/a", "one");

	struct server *server = server_start("exec: cat theme/a\ntheme: theme\n");
	const char *stamp = scratch_read("tree/.render-stamp");

	expect_body(server, "/", "one");
	server_restart(server);
	expect_cache(fetch(server, "/"), "hit");
	ck_assert_str_eq(scratch_read("tree/.render-stamp"), stamp);

	server_stop(server);
	shell("rm -r theme");
	expect_contains(expect_exit(vpcache_try(NULL, "serve"), 1)->err, "cannot read the theme");

	scratch_write("theme/a", "two");
	server_restart(server);
	expect_body(server, "/", "two");
}
END_TEST

START_TEST(a_change_holds_on_a_disk_that_will_not_take_its_purge)
{
	scratch_write("theme/a", "one");

	struct server *server = server_start("exec: cat theme/a\ntheme: theme\n", .faulty = true);

	expect_body(server, "/", "one");

	struct fault *full = fault_start(FAULT_WRITE, "tree*", ENOSPC);

	scratch_replace("theme/a", "two");
	await_body(server, "two");
	server_stop(server);

	fault_stop(full);
	fault_start(FAULT_WRITE, "tree*", EROFS);
	server_restart(server);
	expect_body(server, "/", "two");

	/* With the theme that the stamp names, the stored page is good. */
	server_stop(server);
	scratch_replace("theme/a", "one");
	server_restart(server);
	expect_cache(expect_body(server, "/", "one"), "hit");
}
END_TEST

START_TEST(a_reload_follows_another_theme)
{
	scratch_write("first/a", "one");
	scratch_write("second/a", "two");

	struct server *server = server_start("exec: cat first/a\ntheme: first\n");

	expect_body(server, "/", "one");
	settings_write(NULL, "exec: cat second/a\ntheme: second\n");
	server_signal(server, SIGHUP);
	await_body(server, "two");
	scratch_replace("second/a", "three");
	await_body(server, "three");
}
END_TEST

START_TEST(a_change_that_overflows_the_queue_is_not_lost)
{
	scratch_write("theme/a", "one");

	struct server *server = server_start("exec: cat theme/a\ntheme: theme\n");
	long room = strtol(scratch_read("/proc/sys/fs/inotify/max_queued_events"), NULL, 10);

	expect_body(server, "/", "one");
	scratch_write("theme/a", "two");
	await_body(server, "two");

	/* Droppings fill the queue, so the only sign of the real change is the overflow. */
	server_signal(server, SIGSTOP);
	scratch_write("theme/0~", "");
	for (long i = 0; i < MIN(room, 50000); i++)
		ck_assert(rename(i % 2 ? "theme/1~" : "theme/0~",
		                 i % 2 ? "theme/0~" : "theme/1~") == 0);
	scratch_write("theme/a", "three");
	server_signal(server, SIGCONT);
	await_body(server, "three");
}
END_TEST

START_TEST(applying_to_a_missing_tree_says_that_it_was_made)
{
	settings_write(NULL, "exec: echo\ntheme: theme\n");
	scratch_write("theme/a", "one");

	struct process *first = vpcache(NULL, "fingerprint", "--apply", "--tree=typo", "--json");

	expect_contains(first->err, "did not exist");
	expect_contains(json_string_at(first->json, "warnings.0"), "did not exist");
	ck_assert_str_eq(vpcache(NULL, "fingerprint", "--apply", "--tree=typo")->err, "");

	expect_exit(vpcache_try(NULL, "fingerprint", "--apply", "--tree=other", "--exec="), 1);
	ck_assert(!scratch_exists("other"));
}
END_TEST

START_TEST(the_log_the_ledger_and_the_command_give_one_reason)
{
	scratch_write("theme/a", "one");

	struct server *server = server_start("exec: echo\ntheme: theme\n");

	expect_contains(server_log(server), "the theme is new to this tree");
	expect_contains(vpcache(server, "purges")->out, "the theme is new to this tree");
	expect_lacks(vpcache(server, "purges")->out, "the theme changed");
	expect_contains(vpcache(NULL, "fingerprint", "--apply", "--tree=other")->out,
	                "the theme is new to this tree");

	scratch_replace("theme/a", "two");
	server_await_log(server, "the theme changed");
	expect_contains(vpcache(server, "purges")->out, "the theme changed");
	expect_contains(vpcache(NULL, "fingerprint", "--apply", "--tree=other")->out,
	                "the theme changed");
}
END_TEST

SUITE(the_fingerprint_is_the_same_in_every_version, only_names_and_contents_count,
      a_theme_that_cannot_be_read_purges_nothing, a_change_is_purged_once,
      a_tree_inside_the_theme_is_not_part_of_it, the_server_follows_editors_and_deploys,
      a_theme_that_vanishes_costs_no_page,
      a_start_purges_only_for_another_theme_and_refuses_a_missing_one,
      a_change_holds_on_a_disk_that_will_not_take_its_purge, a_reload_follows_another_theme,
      a_change_that_overflows_the_queue_is_not_lost,
      applying_to_a_missing_tree_says_that_it_was_made,
      the_log_the_ledger_and_the_command_give_one_reason)
