/* Writes HTML in which every string stays text. */
#pragma once

#include "core/base/json.h"

/* Adds the markup, with each `{}` replaced by the next string, escaped. NULL is empty. */
#define html_add(page, markup, ...)                                 \
	html_fill(page, markup, (const char *const[]){__VA_ARGS__}, \
	          sizeof((const char *const[]){__VA_ARGS__}) / sizeof(char *))

void html_fill(struct buffer *page, const char *markup, const char *const *strings, size_t count);

/* The dashboard's style sheet. */
extern const char html_style[];
