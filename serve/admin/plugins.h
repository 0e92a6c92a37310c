/* PURGE and BAN, in the forms that the plugins of content management systems send. */
#pragma once

#include "serve/admin/inquiry.h"

inquiry_handler plugins_purge;
