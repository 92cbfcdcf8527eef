/* --list-devices. */

#ifndef RUN_DEVICES_H
#define RUN_DEVICES_H

#include "tools/common/program.h"

/* Having none is no failure: a warning then says what to install. */
cli_status run_list_devices(bool json);

#endif
