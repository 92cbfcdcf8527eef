/* A progress bar on standard error. */

#ifndef CLI_BAR_H
#define CLI_BAR_H

#include <stdbool.h>

#define CLI_UNKNOWN_SHARE (-1.0) /* shows the text alone */

/* Whether standard error is a terminal that can redraw a line. */
bool cli_can_draw_bar(void);
/* `share` is from 0 to 1. */
void cli_draw_bar(double share, const char *text);
void cli_clear_bar(void);

#endif
