/* No change is lost to a restart, a crash, a deploy, or the loss of the index. */
#include "tests/support/site.h"

#define INDEX "tree/.vpcache/site/index.db"

static struct server *start_and_visit(void)
{
	struct server *server = site_start();

	expect_body(server, "/posts/rye", "post:Rye");
	expect_body(server, "/posts/spelt", "post:Spelt");
	expect_body(server, "/posts/scone", "post:Scone");
	return server;
}

static void change_posts(void)
{
	site_write_post("rye", "Dark rye", 1, "bread");
	shell("rm posts/spelt.md");
}

static void await_changes(struct server *server)
{
	await_body(server, "/posts/rye", "post:Dark rye");
	await_status(server, "/posts/spelt", 404);
	await_body(server, "/tags/bread", "bread:Dark rye,");
}

START_TEST(a_restart_finds_the_edits_made_while_it_was_down)
{
	struct server *server = start_and_visit();

	server_kill(server);
	change_posts();
	server_restart(server);
	await_changes(server);
	expect_cache(fetch(server, "/posts/scone"), "hit");
}
END_TEST

START_TEST(warm_catches_up_when_there_is_no_server)
{
	site_write();
	settings_write(NULL, SITE_SETTINGS "warm-rate: 0\n");
	vpcache(NULL, "warm");
	ck_assert_str_eq(scratch_read("tree/about.html"), "page:About");
	change_posts();
	vpcache(NULL, "warm");
	ck_assert_str_eq(scratch_read("tree/posts/rye.html"), "post:Dark rye");
	ck_assert_str_eq(scratch_read("tree/tags/bread.html"), "bread:Dark rye,");
	ck_assert_int_eq(json_number_at(vpcache(NULL, "warm", "--json")->json, "rendered"), 0);
}
END_TEST

START_TEST(a_kill_between_the_commit_and_the_purge_loses_nothing)
{
	site_write();

	struct server *server = server_start(SITE_SETTINGS, .faulty = true);

	expect_body(server, "/tags/bread", "bread:Spelt,Rye,");

	struct fault *full = fault_start(FAULT_WRITE, "tree/.vpcache/ledger*", ENOSPC);

	site_write_post("rye", "Dark rye", 1, "bread");
	server_await_log(server, "cannot purge the pages that changed");
	server_kill(server);
	fault_stop(full);
	server_restart(server);
	await_body(server, "/tags/bread", "bread:Spelt,Dark rye,");
}
END_TEST

START_TEST(a_lost_or_damaged_index_is_rebuilt)
{
	struct server *server = start_and_visit();

	server_stop(server);
	change_posts();
	shell("rm " INDEX "*");
	server_restart(server);
	await_changes(server);

	server_stop(server);
	scratch_write(INDEX, sample_page("no database", 8 * KIB));
	site_write_post("rye", "Light rye", 1, "bread");
	server_restart(server);
	await_body(server, "/posts/rye", "post:Light rye");

	/* The header stays whole, so that the damage shows only once a table is read. */
	server_stop(server);
	shell("dd if=/dev/zero of=" INDEX " bs=4096 seek=1 count=5 conv=notrunc");
	server_restart(server);
	expect_body(server, "/tags/cake", "cake:Scone,");
}
END_TEST

START_TEST(assets_and_static_files_do_not_wait_for_the_index)
{
	site_write();
	scratch_write("theme/style.css", "red");
	scratch_write("static/a.txt", "a");

	struct fault *slow = fault_start(FAULT_READ, "posts/rye.md", FAULT_SLOW);
	struct server *server = server_start(SITE_SETTINGS, .faulty = true);

	fault_await_hits(slow, 1);
	expect_body(server, "/theme/style.css", "red");
	expect_body(server, "/a.txt", "a");
	fault_stop(slow);
	expect_body(server, "/page/2", "home:Rye,");
}
END_TEST

START_TEST(the_tree_may_vanish_under_a_running_server)
{
	struct server *server = start_and_visit();

	shell("mv tree old");
	await_body(server, "/", "home:Scone,Spelt,");
	eventually(fetch(server, "/posts/rye") && scratch_exists("tree/posts/rye.html"));
	change_posts();
	await_changes(server);
}
END_TEST

START_TEST(a_deploy_may_swap_a_symlink_to_the_site)
{
	site_write();
	shell("mkdir one && mv posts pages theme one && cp -r one two && ln -s one live");
	scratch_write("two/posts/rye.md", "# Dark rye\n");

	struct server *server = server_start("site: live\n");

	expect_body(server, "/tags/cake", "cake:Scone,");
	expect_body(server, "/posts/rye", "post:Rye");
	shell("ln -s two next && mv -T next live");
	await_body(server, "/posts/rye", "post:Dark rye");
	expect_cache(fetch(server, "/tags/cake"), "hit");
	scratch_write("two/posts/rye.md", "# Light rye\n");
	await_body(server, "/posts/rye", "post:Light rye");
}
END_TEST

START_TEST(a_deploy_may_replace_what_the_posts_folder_leads_to)
{
	site_write();
	shell("mkdir content && mv posts content && cp -r content next && ln -s content/posts .");
	scratch_write("next/posts/rye.md", "# Dark rye\n");

	struct server *server = server_start(SITE_SETTINGS);

	expect_body(server, "/tags/bread", "bread:Spelt,Rye,");
	shell("mv content old && mv next content");
	await_body(server, "/tags/bread", "bread:Spelt,");
	scratch_write("content/posts/rye.md", "# Light rye\n");
	await_body(server, "/", "home:Light rye,Scone,");
}
END_TEST

START_TEST(an_io_error_in_one_place_holds_up_no_other_change)
{
	site_write();
	scratch_write("posts/old/bun.md", "# Bun\n");

	struct server *server = server_start(SITE_SETTINGS, .faulty = true);

	expect_body(server, "/tags/bread", "bread:Spelt,Rye,");
	expect_body(server, "/posts/bun", "post:Bun");
	expect_body(server, "/posts/scone", "post:Scone");

	struct fault *file = fault_start(FAULT_READ, "posts/scone.md", EIO);
	struct fault *folder = fault_start(FAULT_OPEN, "posts/old", EIO);

	site_write_post("scone", "Cheese scone", 3, "cake");
	server_await_log(server, "cannot read posts/scone.md: ");
	fault_await_hits(folder, 1);
	change_posts();
	await_changes(server);
	expect_cache(expect_body(server, "/posts/scone", "post:Scone"), "hit");
	expect_cache(expect_body(server, "/posts/bun", "post:Bun"), "hit");
	expect_contains(expect_exit(vpcache_try(server, "check"), 1)->out, "cannot read posts/");

	fault_stop(file);
	fault_stop(folder);
	await_body(server, "/posts/scone", "post:Cheese scone");
}
END_TEST

START_TEST(a_tree_inside_the_content_is_not_content)
{
	site_write();

	struct server *server = server_start(SITE_SETTINGS "tree: static/cache\n");

	expect_body(server, "/about", "page:About");
	expect_status(server, "/cache/about.html", 404);
	scratch_write("static/later.txt", "later");
	eventually(strstr(vpcache(server, "purges", "--json")->out, "file:later.txt"));
	expect_lacks(vpcache(server, "purges", "--json")->out, "file:cache");
}
END_TEST

SUITE(a_restart_finds_the_edits_made_while_it_was_down, warm_catches_up_when_there_is_no_server,
      a_kill_between_the_commit_and_the_purge_loses_nothing, a_lost_or_damaged_index_is_rebuilt,
      assets_and_static_files_do_not_wait_for_the_index, the_tree_may_vanish_under_a_running_server,
      a_deploy_may_swap_a_symlink_to_the_site, a_deploy_may_replace_what_the_posts_folder_leads_to,
      an_io_error_in_one_place_holds_up_no_other_change, a_tree_inside_the_content_is_not_content)
