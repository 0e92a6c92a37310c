/* The few things that vpcache adds to jansson. json_auto_t releases a value with its scope. */
#pragma once

#include <jansson.h>

#include "core/base/list.h"

/* A string from any bytes: what is not UTF-8 is percent-encoded. NULL becomes null. */
json_t *json_from_string(const char *string);

/* An array of strings. */
json_t *json_from_list(const struct list *list);

/* An RFC 3339 string; null for 0 and FOREVER. */
json_t *json_from_time(int64_t wall_ns);

/* A string of decimal digits, which is how ids are shown; null for 0. */
json_t *json_from_id(uint64_t id);

/* The member's string, or NULL if there is none. */
const char *json_member_string(const json_t *object, const char *name);

/* Adds the value on one line, without a line end. */
void buffer_add_json(struct buffer *buffer, const json_t *value);
