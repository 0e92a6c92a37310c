/* Reads a file as one YAML document, within limits. */
#pragma once

#include <yaml.h>

#include "core/base/error.h"

#define SYNTAX_MAX_BYTES (256 * KIB)
#define SYNTAX_MAX_DEPTH 16
#define SYNTAX_MAX_ALIASES 200 /* and anchors, counted together */
#define SYNTAX_MAX_VALUE_BYTES (16 * KIB)

/*
 * No scalar in the result holds a NUL. Aliases may form cycles, so walk it by a schema. The caller
 * zeroes the document, and calls yaml_document_delete either way. Fails with a usage error.
 */
bool syntax_read(const char *path, yaml_document_t *document, struct error *error);
