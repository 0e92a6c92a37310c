/* A small site behind a server whose clock and disk the test controls. */
#pragma once

#include "tests/support/scenario.h"

#define SHOP_ROUTES                  \
	"routes:\n"                  \
	"  - name: blog\n"           \
	"    prefix: /blog\n"        \
	"    tags: [writing]\n"      \
	"  - name: drafts\n"         \
	"    prefix: /blog/drafts\n" \
	"  - name: cart\n"           \
	"    prefix: /cart\n"        \
	"    bypass: true\n"

struct shop {
	struct origin *origin;
	struct server *server;
};

/* Every page says this, so a body tells when it was rendered. */
static inline void shop_say(struct shop shop, const char *body)
{
	origin_set(shop.origin, "*", body);
	origin_set(shop.origin, "/bread*", body, .headers = WORDS("Cache-Tag: prices, bread"));
	origin_set(shop.origin, "/cake*", body, .headers = WORDS("Cache-Tag: prices"));
}

static inline const char *shop_settings(struct shop shop, const char *more)
{
	return formatted("origin: %s\nttl: forever\n%s", shop.origin->url, more);
}

static inline struct shop shop_open(const char *settings)
{
	struct shop shop = {.origin = origin_start()};

	shop_say(shop, "old");
	shop.server = server_start(shop_settings(shop, settings), .faulty = true);
	return shop;
}

#define shop_expect(shop, body, ...) HERE(shop_check(shop, body, WORDS(__VA_ARGS__)))

static inline void shop_check(struct shop shop, const char *body, const char *const *paths)
{
	for (; *paths; paths++) {
		const char *sent = fetch(shop.server, *paths)->body;

		if (strcmp(sent, body) != 0)
			test_fail("%s says \"%s\", not \"%s\"", *paths, sent, body);
	}
}

/* Stores these pages as "old", and then has the origin say "new". */
#define shop_stock(shop, ...) (shop_expect(shop, "old", __VA_ARGS__), shop_say(shop, "new"))

/* The answer of a command that must succeed. */
#define shop_ask(shop, ...) (vpcache((shop).server, __VA_ARGS__, "--json")->json)

#define expect_text(json, path, text) ck_assert_str_eq(json_string_at(json, path), text)
#define expect_number(json, path, number) ck_assert_int_eq(json_number_at(json, path), number)
#define expect_size(json, path, size) ck_assert_uint_eq(json_array_size(json_at(json, path)), size)
#define expect_null(json, path) ck_assert(json_is_null(json_at(json, path)))
#define expect_verdict(shop, url, verdict) \
	expect_text(shop_ask(shop, "why", url), "verdict", verdict)
