#pragma once

#include <weft/core/session_options.hpp>
